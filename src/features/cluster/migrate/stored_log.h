#pragma once

#include <functional>
#include <memory>

#include "events/batch_codec.h"
#include "features/history/history.h"

namespace manx::features {

// One stream of a data folder that no server is using. Its events read the same before and after compaction.
class StoredLog {
 public:
  using Visit = std::function<Status(storage::Sequence sequence, const events::Record& record)>;

  // `stream` must outlive it.
  static Result<StoredLog> Open(storage::FileSystem& files, const storage::Path& data,
                                const events::StreamConfig& stream);

  // The records with the fields that the stream has now, and without the values that were erased.
  [[nodiscard]] Status ForEach(const Visit& visit) const;
  // The erasures by several columns, which the records cannot show.
  [[nodiscard]] std::vector<std::shared_ptr<const Erasure>> LastingErasures() const;
  // The latest time that it knows the server's clock to have shown.
  [[nodiscard]] Result<Time> LastMoment() const;

  [[nodiscard]] Time complete_since() const { return history_->facts().complete_since; }

 private:
  StoredLog(const events::StreamConfig& stream, std::unique_ptr<History> history)
      : stream_(&stream), history_(std::move(history)) {}

  const events::StreamConfig* stream_;
  std::unique_ptr<History> history_;
};

}  // namespace manx::features
