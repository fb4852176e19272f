#pragma once

#include <functional>
#include <utility>

#include "features/cluster/source_log.h"

namespace manx::features {

// A stream whose log is a topic. A batch is acknowledged once the brokers have it, and its duplicates are dropped
// later.
class TopicStream final : public Stream {
 public:
  using Eraser = std::function<void(const Source& source, Erasure erasure, std::function<void(Status)> done)>;

  TopicStream(const ClusterContext& context, Source source, Eraser erase)
      : context_(context), source_(std::move(source)), erase_(std::move(erase)) {}

  [[nodiscard]] const events::StreamConfig& config() const override { return *source_.stream; }
  void Store(events::Batch batch, std::string batch_key, std::function<void(Result<events::Stored>)> done) override;
  void Erase(Erasure erasure, std::function<void(Status)> done) override {
    erase_(source_, std::move(erasure), std::move(done));
  }
  [[nodiscard]] Result<LogPage> ReadLogBetween(storage::Sequence from, storage::Sequence to,
                                               std::span<const std::string> key, std::size_t bytes) const override {
    return SourceLog(context_, source_).ReadPage(from, to, key, bytes);
  }

 private:
  const ClusterContext& context_;
  const Source source_;
  const Eraser erase_;
};

}  // namespace manx::features
