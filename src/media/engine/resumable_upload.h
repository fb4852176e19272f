#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "media/common/fault.h"
#include "media/files/incoming_file.h"
#include "media/store/record.h"

namespace manx::media {

class Assembly;

// One tus upload. One writer at a time has the turn, and a later request takes it away. Callers keep the Assembly
// alive. Safe to call from any thread but an event loop.
class ResumableUpload {
 public:
  using Turn = std::uint64_t;

  struct Writing {
    std::uint64_t offset = 0;
    std::int64_t size = TusUpload::kDeferred;  // Declares that of an upload that had none.
    bool all_or_nothing = false;               // Its bytes count only if it ends with Keep().
    std::function<void()> on_displaced;
  };

  ResumableUpload(Assembly& assembly, const TusUpload& saved);

  // Displaces any writer, and gives a state that is on disk.
  Outcome<TusUpload> Settle();
  [[nodiscard]] bool HasWriter() const;

  Outcome<Turn> Begin(Writing writing);
  Outcome<> Append(Turn turn, std::string_view bytes);
  // Each of these ends the turn. Keep() is for a body that came whole, and Abandon() for any other.
  Outcome<TusUpload> Keep(Turn turn);
  void Abandon(Turn turn);

  Outcome<> Terminate();

 private:
  [[nodiscard]] Outcome<> CheckTurn(Turn turn) const;
  Outcome<> Displace();
  Outcome<> EndTurn(bool whole);
  Outcome<> Save(bool may_finish);

  Assembly& assembly_;
  mutable std::mutex mutex_;
  TusUpload saved_;
  std::int64_t size_;
  IncomingFile file_;
  Turn turn_ = 0;
  std::optional<Writing> writing_;
  std::optional<IncomingFile::Mark> start_;  // Of a turn that is all or nothing.
  bool terminated_ = false;
};

}  // namespace manx::media
