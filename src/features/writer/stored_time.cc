#include "features/writer/stored_time.h"

#include "base/logging.h"

namespace manx::features {
namespace {

// The real clock waits this long for a checkpoint's time, rather than have the view rebuilt.
constexpr std::chrono::minutes kClockWaitMax{1};

}  // namespace

Status PassStoredEvent(const Clock& clock, Time event) {
  if (event < clock.Now()) return {};
  if (clock.pinned()) {
    return Fail(ErrorCode::kConflict,
                "the data folder holds an event of {}, which is not before --now {}, and the clock never runs "
                "backwards; give a later --now, or another --data folder",
                FormatTime(event), FormatTime(clock.Now()));
  }
  if (event > clock.Now() + kClockWaitMax) {
    LogWarning("the data folder holds an event of {}, ahead of this machine's clock; time stands still until then",
               FormatTime(event));
  }
  clock.Reach(event + Duration(1));
  return {};
}

Result<bool> FitsClock(const Clock& clock, const Progress& progress) {
  if (progress.newest > Time()) MANX_TRY(PassStoredEvent(clock, progress.newest));
  if (!clock.pinned() && progress.folded < clock.Now() + kClockWaitMax) clock.Reach(progress.folded);
  return progress.folded <= clock.Now();
}

}  // namespace manx::features
