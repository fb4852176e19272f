#pragma once

#include <functional>

#include "media/remote/courier.h"
#include "media/steps/graph.h"
#include "media/workshop.h"

namespace manx::media {

using Product = Outcome<std::vector<File>>;

// How a job reaches its Assembly's files beyond its inputs and products.
class Stock {
 public:
  virtual ~Stock() = default;

  // Whether the Assembly has a file of this name. If so, it is now in the job's folder.
  virtual Result<bool> Recall(const std::string& blob) = 0;
  // Gives a file in the job's folder a second name, by which later jobs recall it.
  virtual Status Keep(const File& file, const std::string& blob) = 0;
  // Gives one of the Assembly's files a name among those that never expire.
  virtual Status Store(const std::string& blob, const std::string& name) = 0;
};

// What the jobs of one Assembly share.
struct Bench {
  Workshop& workshop;
  const Order& order;
  Stock& stock;
  Path folder;
  Json fields;
  std::uint64_t bytes_left = 0;  // This and the next are what imports may still bring in.
  std::size_t files_left = 0;
  std::function<bool()> give_up;
  std::function<void(double share)> report_progress;
  std::function<void(std::string warning)> warn;
};

// One job, as its robot sees it.
struct Work {
  // Fails when the variables make a parameter invalid.
  static Outcome<Work> Prepare(const Bench& bench, const Job& job);

  template <typename Spec>
  Spec Read(Spec (*read)(Parameters&)) const {
    Parameters reader(parameters);
    return read(reader);
  }
  // For a job that has an input.
  [[nodiscard]] const File& input() const { return job.inputs.front().file; }
  [[nodiscard]] Json ScopeFor(const JobInput* each) const;
  [[nodiscard]] Courier MakeCourier() const { return {bench.workshop.config.addresses, bench.give_up}; }

  const Bench& bench;
  const Job& job;
  Json parameters;  // With the variables filled in.
};

}  // namespace manx::media
