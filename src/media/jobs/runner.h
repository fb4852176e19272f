#pragma once

#include <array>
#include <atomic>
#include <span>

#include "base/work_pool.h"
#include "media/jobs/encoder_pool.h"
#include "media/jobs/work.h"

namespace manx::media {

Lane LaneOf(const Job& job);
// Whether it may go to an encoder in one request with other such jobs on the same file.
bool SharesDecode(const Job& job);
// Whether a job needs its inputs' bytes, and not only what is known of them.
bool ReadsInputs(const Job& job);

// The threads and processes that do jobs. Safe to call from any thread.
class Runner {
 public:
  explicit Runner(Workshop& workshop);

  // An Assembly hands a lane no more than this many batches at once, so that Assemblies take turns.
  [[nodiscard]] std::size_t Width(Lane lane) const;
  // After Stop(), `work` is dropped.
  void Submit(Lane lane, std::function<void()> work);

  // Call it from work of the jobs' lane. Gives a product for each job.
  std::vector<Product> Run(Bench bench, std::span<const Job> batch);

  [[nodiscard]] bool stopping() const { return stopping_; }
  // Cuts the running jobs short. Stop() also waits for their threads.
  void BeginStop() { stopping_ = true; }
  void Stop();

 private:
  std::vector<Product> RunUnguarded(Bench bench, std::span<const Job> batch);

  Workshop& workshop_;
  std::atomic<bool> stopping_ = false;
  EncoderPool encoders_;
  std::array<std::unique_ptr<WorkPool>, kLanes> lanes_;
};

}  // namespace manx::media
