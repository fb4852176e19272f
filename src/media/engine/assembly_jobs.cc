// The part of Assembly that hands out jobs and takes in their products.
#include <algorithm>

#include "base/text.h"
#include "media/common/crypto.h"
#include "media/engine/assembly.h"

namespace manx::media {
namespace {

Fault Explained(const Job& job, Fault fault) {
  fault.step = job.step->name;
  // The filter's message is the account's own, for its users.
  if (fault.code == "FILE_FILTER_DECLINED_FILE") return fault;
  const std::string file = job.inputs.empty() ? "" : fmt::format(" on '{}'", job.inputs.front().file.name);
  fault.message = job.is_probe ? fmt::format("reading metadata failed{}: {}", file, fault.message)
                               : fmt::format("step {} failed{}: {}", Quote(job.step->name), file, fault.message);
  return fault;
}

// Nobody will learn these files' URLs, so nobody could delete them.
void Unstore(const Layout& layout, const Job& job, const Product& product) {
  if (!product || job.is_probe || job.step->robot->role != Robot::Role::kStore) return;
  for (const File& file : *product) {
    const std::string token = TextOf(file.places.front(), "token");
    if (!token.empty()) Discard(layout.Stored() / (token + file.blob.substr(kTokenBytes)));
  }
}

}  // namespace

void Assembly::QueueNewJobs() {
  std::map<std::string, Batch*> by_blob;
  for (std::string& key : ledger_.TakeJobs()) {
    const Job job = ledger_.graph().JobOf(key);
    const std::string original_id = job.inputs.empty() ? "" : job.inputs.front().file.original_id;
    Batch* alone = nullptr;
    Batch*& batch = SharesDecode(job) ? by_blob[job.inputs.front().file.blob] : alone;
    if (batch == nullptr) {
      batch = &ready_[static_cast<std::size_t>(LaneOf(job))].emplace_back(Batch{{}, original_id});
      audience_.Count(original_id, 1, 0);
    }
    batch->keys.push_back(std::move(key));
  }
}

void Assembly::Advance() {
  if (ended_) return;
  const Graph& graph = ledger_.graph();
  if (const std::size_t most = home_.workshop.config.results_max; graph.size() > most) {
    std::ignore = EndNow({"MAX_NUMBER_OF_FILES_EXCEEDED",
                          fmt::format("the steps come to over {} files and jobs (media.results_max)", most)});
    return;
  }
  if (graph.done()) {
    std::ignore = EndNow({std::string(kCompleted), "The Assembly has completed."});
    return;
  }
  QueueNewJobs();
  for (std::size_t place = 0; place < kLanes; ++place) {
    const auto lane = static_cast<Lane>(place);
    for (; !ready_[place].empty() && running_[place] < home_.runner.Width(lane); ready_[place].pop_front()) {
      ++running_[place];
      home_.runner.Submit(lane, [self = shared_from_this(), lane, batch = std::move(ready_[place].front())] {
        self->RunBatch(lane, batch);
      });
    }
  }
  audience_.Tell(ledger_.record());
}

void Assembly::RunBatch(Lane lane, const Batch& batch) {
  std::unique_lock lock(mutex_);
  if (ended_ || home_.runner.stopping()) return;
  std::vector<Job> jobs;
  jobs.reserve(batch.keys.size());
  for (const std::string& key : batch.keys) jobs.push_back(ledger_.graph().JobOf(key));
  double reported = 0;
  std::vector<std::string> warnings;
  const auto report = [&](double share) {
    const std::lock_guard again(mutex_);
    audience_.Count(batch.original_id, 0, share - std::exchange(reported, share));
    audience_.Tell(ledger_.record());
  };
  Bench bench{home_.workshop,
              order(),
              folder_,
              ledger_.record().fields,
              ledger_.BytesLeft(),
              ledger_.FilesLeft(),
              [this] { return ended_.load(); },
              report,
              [&](std::string warning) { warnings.push_back(std::move(warning)); }};
  lock.unlock();
  std::vector<Product> products;
  try {
    products = home_.runner.Run(std::move(bench), jobs);
  } catch (const std::exception& exception) {
    products.assign(jobs.size(), Refuse(500, "SERVER_500", "internal error: {}", exception.what()));
  }
  // A job that a stop has cut short has not failed. The next start runs it again.
  if (home_.runner.stopping() && !ended_) return;
  lock.lock();
  --running_[static_cast<std::size_t>(lane)];
  audience_.Count(batch.original_id, 0, 1 - reported);
  Conclude(jobs, std::move(products), warnings);
  Advance();
}

void Assembly::Conclude(std::span<const Job> jobs, std::vector<Product> products,
                        const std::vector<std::string>& warnings) {
  std::vector<Json> entries;
  entries.reserve(warnings.size() + jobs.size());
  for (const std::string& warning : warnings) entries.push_back({{"warning", warning}});
  std::optional<Fault> failure;
  bool step_failed = false;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const Job& job = jobs[i];
    if (products[i] && job.inputs.empty()) {
      std::uint64_t bytes = 0;
      for (const File& file : *products[i]) bytes += file.size;
      if (auto room = ledger_.CheckRoom(products[i]->size(), bytes); !room) products[i] = Refusal(room.error());
    }
    if (products[i]) {
      entries.push_back({{"finish", job.key}, {"files", *products[i]}});
      continue;
    }
    Fault fault = Explained(job, products[i].error());
    if (job.is_probe ? job.step->ignores_meta_failures : job.step->ignores_failures) {
      entries.push_back({{"finish", job.key}, {"files", Json::array()}, {"warning", fault.message}});
    } else if (!step_failed) {
      // A broken file fails its probe too, and the step's failure says more.
      failure = std::move(fault);
      step_failed = !job.is_probe;
    }
  }
  if (const auto written = entries.empty() ? Outcome<>() : Write(std::move(entries)); !written) {
    for (std::size_t i = 0; i < jobs.size(); ++i) Unstore(home_.workshop.layout, jobs[i], products[i]);
    failure = written.error();
  }
  if (failure) std::ignore = EndNow(*failure);
}

}  // namespace manx::media
