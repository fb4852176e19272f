#include "media/jobs/runner.h"

#include <thread>

#include "media/common/crypto.h"
#include "media/jobs/encoder_jobs.h"
#include "media/robots/filter.h"
#include "media/robots/local.h"
#include "media/robots/search_index.h"

namespace manx::media {
namespace {

constexpr std::chrono::milliseconds kOutagePause{250};

// A back end that is away fails no job.
Product RunPatiently(const Work& work) {
  for (;; std::this_thread::sleep_for(kOutagePause)) {
    Product product = work.job.step->robot->run(work);
    if (product || product.error().http_status != 503 || work.bench.give_up()) return product;
  }
}

}  // namespace

Lane LaneOf(const Job& job) { return job.is_probe ? Lane::kPictures : job.step->robot->lane; }

bool SharesDecode(const Job& job) { return job.is_probe || job.step->robot->shares_decode; }

bool ReadsInputs(const Job& job) {
  const auto run = job.step->robot->run;
  return job.is_probe || (run != RunFileStore && run != RunFilter && run != RunSearchIndex);
}

Runner::Runner(Workshop& workshop) : workshop_(workshop), encoders_(workshop) {
  constexpr std::array<const char*, kLanes> kNames{"pictures", "transcodes", "transfers", "media_disk"};
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    // Width() and media.assemblies_max bound these queues.
    lanes_[lane] = std::make_unique<WorkPool>(kNames[lane], Width(static_cast<Lane>(lane)), SIZE_MAX, workshop.metrics);
  }
}

std::size_t Runner::Width(Lane lane) const {
  const Config& config = workshop_.config;
  return lane == Lane::kPictures ? config.encoders : lane == Lane::kTranscodes ? config.transcoders : config.transfers;
}

void Runner::Submit(Lane lane, std::function<void()> work) {
  std::ignore = lanes_[static_cast<std::size_t>(lane)]->Submit(std::move(work));
}

std::vector<Product> Runner::Run(Bench bench, std::span<const Job> batch) {
  try {
    return RunUnguarded(std::move(bench), batch);
  } catch (const std::exception& exception) {
    return std::vector<Product>(batch.size(), Refuse(500, "SERVER_500", "internal error: {}", exception.what()));
  }
}

std::vector<Product> Runner::RunUnguarded(Bench bench, std::span<const Job> batch) {
  const auto started = std::chrono::steady_clock::now();
  const auto is_late = [&] { return std::chrono::steady_clock::now() - started > workshop_.config.job_timeout; };
  bench.give_up = [&, abandoned = std::move(bench.give_up)] { return stopping_ || is_late() || abandoned(); };

  std::vector<Product> products(batch.size());
  std::vector<Outcome<Work>> works;
  for (const Job& job : batch) works.push_back(Work::Prepare(bench, job));
  const Status room = workshop_.CheckRoom();
  std::vector<const Work*> for_encoder;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    if (!works[i]) {
      products[i] = Refusal(works[i].error());
    } else if (!batch[i].is_probe && batch[i].step->robot->run != nullptr) {
      products[i] = RunPatiently(*works[i]);
    } else if (!room) {
      products[i] = Refusal(room.error());
    } else {
      for_encoder.push_back(&*works[i]);
    }
  }
  if (!for_encoder.empty()) {
    auto made = RunInEncoder(encoders_, for_encoder);
    for (std::size_t i = 0; i < made.size(); ++i) products[&for_encoder[i]->job - batch.data()] = std::move(made[i]);
  }

  for (std::size_t i = 0; i < batch.size(); ++i) {
    if (products[i]) {
      for (File& file : *products[i]) file.id = batch[i].inputs.empty() || batch[i].is_probe ? file.id : RandomToken();
    } else if (is_late()) {
      products[i] = Refuse("INTERNAL_COMMAND_TIMEOUT", "it took longer than media.job_timeout, which is {}",
                           FormatDuration(workshop_.config.job_timeout));
    }
    const Labels labels{{"robot", std::string(batch[i].is_probe ? "probe" : batch[i].step->robot->name)},
                        {"outcome", products[i] ? "done" : "failed"}};
    workshop_.metrics.GetHistogram("manx_media_job_seconds", "Time of jobs, from their start.", labels)
        .Record(std::chrono::steady_clock::now() - started);
  }
  return products;
}

void Runner::Stop() {
  stopping_ = true;
  for (const auto& lane : lanes_) lane->Stop();
}

}  // namespace manx::media
