#include "media/engine/batches.h"

#include "media/jobs/runner.h"

namespace manx::media {

std::vector<Batch> TakeBatches(Ledger& ledger) {
  std::vector<Batch> batches;
  std::map<std::string, std::size_t> by_blob;
  for (std::string& key : ledger.TakeJobs()) {
    const Job job = ledger.graph().JobOf(key);
    std::size_t place = batches.size();
    if (SharesDecode(job)) place = by_blob.emplace(job.inputs.front().file.blob, place).first->second;
    if (place == batches.size())
      batches.push_back({LaneOf(job), job.inputs.empty() ? "" : job.inputs.front().file.original_id});
    batches[place].keys.push_back(std::move(key));
  }
  return batches;
}

}  // namespace manx::media
