#include "load/generator/generator.h"

#include <algorithm>
#include <cmath>
#include <future>

#include "base/descriptors.h"

namespace manx::load {
namespace {

constexpr double kRatePerThread = 20'000;
constexpr std::size_t kSpareFiles = 64;

// Gives how many of `wanted` connections the process may have.
std::size_t MakeRoomFor(std::size_t wanted) {
  const std::size_t allowed = std::min(wanted, std::max(RaiseFileLimit(), kSpareFiles + 1) - kSpareFiles);
  MakeRoomForFiles(allowed + kSpareFiles);
  return allowed;
}

class LocalGenerator final : public Generator {
 public:
  LocalGenerator(std::shared_ptr<const Workload> workload, Target target, Share share, std::size_t threads)
      : workload_(std::move(workload)), target_(std::move(target)) {
    const std::size_t connections =
        MakeRoomFor(std::max<std::size_t>(workload_->plan().connections_max / share.stride, 1));
    threads = std::min(threads, connections);
    for (std::size_t i = 0; i < threads; ++i) {
      const Share own{share.first + i * share.stride, share.stride * threads};
      lanes_.push_back(std::make_unique<Lane>(*workload_, target_, own, (connections + i) / threads));
    }
  }

  ~LocalGenerator() override {
    for (const auto& lane : lanes_) lane->Stop();
  }

  Status Start(Instant zero) override {
    for (const auto& lane : lanes_)
      runs_.push_back(std::async(std::launch::async, &Lane::Run, lane.get(), zero).share());
    return {};
  }

  Result<Harvest> Collect(bool stop) override {
    Harvest harvest{.done = true};
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      if (stop) lanes_[i]->Stop();
      const bool done = runs_[i].wait_for(Nanos::zero()) == std::future_status::ready;
      if (done) MANX_TRY(runs_[i].get());
      harvest.done &= done;
      harvest.tally.Add(lanes_[i]->Take());
    }
    return harvest;
  }

 private:
  const std::shared_ptr<const Workload> workload_;
  const Target target_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::vector<std::shared_future<Status>> runs_;  // Each waits for its thread when it goes.
};

}  // namespace

Result<std::unique_ptr<Generator>> MakeLocalGenerator(std::shared_ptr<const Workload> workload, Share share,
                                                      std::size_t threads, std::size_t cores) {
  MANX_ASSIGN(Target target, Target::Resolve(*workload));
  const double needed = workload->schedule().peak_rate() / static_cast<double>(share.stride) / kRatePerThread;
  if (threads == 0) threads = std::clamp<std::size_t>(static_cast<std::size_t>(std::ceil(needed)), 1, cores);
  return std::make_unique<LocalGenerator>(std::move(workload), std::move(target), share, threads);
}

}  // namespace manx::load
