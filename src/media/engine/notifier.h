#pragma once

#include <atomic>
#include <functional>

#include "base/work_pool.h"
#include "media/common/fault.h"
#include "media/jobs/timer.h"
#include "media/store/ended_assemblies.h"

namespace manx::media {

// Posts ended Assemblies' statuses to their notify_url, at least once. What is owed stands in each record, and so
// outlives a restart. Safe to call from any thread.
class Notifier {
 public:
  using Done = std::function<void(const Outcome<>& first_attempt)>;

  Notifier(const Workshop& workshop, EndedAssemblies& ended, Timer& timer);

  // Starts on each delivery that `record` owes.
  void Deliver(const Record& record);
  // It waits for the disk.
  Status Add(const std::string& key, const Delivery& delivery, Done done);

  void Stop();

 private:
  void Schedule(const std::string& key, const std::string& id, Duration delay, Done done = nullptr);
  Outcome<> Attempt(const std::string& key, const std::string& id);

  const Workshop& workshop_;
  EndedAssemblies& ended_;
  Timer& timer_;
  std::atomic<bool> stopping_ = false;
  WorkPool pool_;
};

}  // namespace manx::media
