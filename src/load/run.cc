#include "load/run.h"

#include <algorithm>
#include <cmath>

#include "base/clock.h"
#include "load/generator/generator.h"
#include "load/remote/remote_generator.h"
#include "load/report/live_view.h"

namespace manx::load {
namespace {

using std::chrono::milliseconds;
using Generators = std::vector<std::unique_ptr<Generator>>;

constexpr milliseconds kCollectPeriod{100};
constexpr std::size_t kTrialsMax = 24;
constexpr double kPrecision = 1.05;
// After a miss, the target may still be at work on requests that were given up.
constexpr milliseconds kRestAfterMiss{2000};

Result<Generators> MakeGenerators(const std::shared_ptr<const Workload>& workload, const Setup& setup) {
  Generators generators;
  if (setup.workers.empty()) {
    MANX_ASSIGN(generators.emplace_back(), MakeLocalGenerator(workload, {}, setup.threads, setup.cores));
  }
  for (std::size_t i = 0; i < setup.workers.size(); ++i) {
    MANX_ASSIGN(generators.emplace_back(), MakeRemoteGenerator(setup.workers[i], setup.key, workload->plan(),
                                                               {i, setup.workers.size()}, setup.threads));
  }
  return generators;
}

// Those that are done leave the list.
Result<Tally> Collect(Generators& generators, const Plan& plan, bool stop) {
  Tally news;
  for (auto& generator : generators) {
    MANX_ASSIGN(const Harvest harvest, generator->Collect(stop));
    news.Add(harvest.tally);
    if (harvest.done) generator.reset();
  }
  std::erase(generators, nullptr);
  const auto fits = [](std::int64_t second) { return second >= 0 && std::chrono::seconds(second) <= kDurationMax; };
  if ((!news.kinds.empty() && news.kinds.rbegin()->first >= plan.requests.size()) ||
      (!news.seconds.empty() && !(fits(news.seconds.begin()->first) && fits(news.seconds.rbegin()->first)))) {
    return Fail(ErrorCode::kCorrupt, "a worker's figures are not of this run");
  }
  return news;
}

Trial TrialOf(double rate, const Report& report) {
  Trial trial{rate, report.met(), !report.GeneratorLimit().empty(), report.tally.effort.held_back > 0};
  for (const Verdict& verdict : report.verdicts) trial.found += (trial.found.empty() ? "" : ", ") + verdict.found;
  return trial;
}

std::string OutcomeOf(double best, const Trial* lowest_miss) {
  if (best == 0) return "No rate that was tried met the requirements.";
  const std::string text = fmt::format("The highest rate that met the requirements is {} a second", best);
  if (lowest_miss == nullptr) return text + "; no higher one was tried.";
  return text + fmt::format("; {} missed them{}.", lowest_miss->rate,
                            lowest_miss->generator_is_limit   ? ", but there the generator was the limit"
                            : lowest_miss->lacked_connections ? ", with all of --connections in use"
                                                              : "");
}

}  // namespace

Result<Report> Run(const Plan& plan, const Setup& setup, const Interruption& interruption) {
  Report report;
  MANX_ASSIGN(report.workload, Workload::Compile(plan));
  const Schedule& schedule = report.workload->schedule();
  MANX_ASSIGN(Generators generators, MakeGenerators(report.workload, setup));
  const Nanos until_zero = milliseconds(20) + milliseconds(200) * std::ssize(setup.workers) - schedule.start();
  const Instant zero = Instant::clock::now() + until_zero;
  report.started = Clock::MachineTime() + std::chrono::floor<Duration>(until_zero);
  report.duration = schedule.end();
  for (const auto& generator : generators) MANX_TRY(generator->Start(zero));
  std::optional<Scraper> scraper;
  if (!setup.metrics_url.empty())
    scraper.emplace(setup.metrics_url, setup.metrics_headers, plan, zero, report.duration);

  for (LiveView view(report.duration); !generators.empty();) {
    std::this_thread::sleep_for(kCollectPeriod);
    const Nanos now = Instant::clock::now() - zero;
    if (interruption.happened() && !std::exchange(report.interrupted, true))
      report.duration = std::clamp(now, Nanos::zero(), report.duration);
    const auto news = Collect(generators, plan, report.interrupted);
    if (!news) {
      report.breakdown = news.error().message;
      report.interrupted = true;
      report.duration = std::clamp(now, Nanos::zero(), report.duration);
      generators.clear();
      break;
    }
    report.tally.Add(*news);
    if (!setup.quiet) view.Add(*news, now);
  }
  if (scraper) report.scraped = scraper->Finish();
  report.verdicts = Judge(setup.requirements, plan, report.tally);
  return report;
}

Result<Report> FindMax(Plan plan, double rate_max, const Setup& setup, const Interruption& interruption) {
  std::vector<Trial> trials;
  std::optional<Trial> lowest_miss;
  Report shown;
  double best = 0;
  for (double rate = std::min(plan.stages.front().from, rate_max); trials.size() < kTrialsMax;) {
    plan.stages.front().from = plan.stages.front().to = rate;
    MANX_ASSIGN(Report report, Run(plan, setup, interruption));
    shown.breakdown = report.breakdown;
    const bool is_cut_short = report.interrupted;
    if (is_cut_short && !trials.empty()) break;
    plan.first_number += report.workload->schedule().size();
    const Trial& trial = trials.emplace_back(TrialOf(rate, report));
    if (!setup.quiet)
      std::fputs(fmt::format("{} a second: {} ({})\n", rate, trial.met ? "met" : "missed", trial.found).c_str(),
                 stderr);
    const bool never_answered =
        best == 0 && report.tally.Total().statuses.empty() && !report.tally.Total().errors.contains("timeout");
    if (trial.met || best == 0) shown = std::move(report);
    trial.met ? void(best = rate) : void(lowest_miss = trial);
    const double next = !lowest_miss ? std::min(2 * best, rate_max) : std::floor((best + lowest_miss->rate) / 2);
    if (next <= best || never_answered || is_cut_short || interruption.happened() ||
        (lowest_miss && lowest_miss->rate <= best * kPrecision))
      break;
    if (!trial.met)
      interruption.Sleep(std::min(kRestAfterMiss, std::chrono::floor<milliseconds>(plan.stages.front().duration)));
    rate = next;
  }
  shown.interrupted = interruption.happened() || !shown.breakdown.empty();
  shown.search_outcome = OutcomeOf(best, lowest_miss ? &*lowest_miss : nullptr);
  shown.trials = std::move(trials);
  return shown;
}

}  // namespace manx::load
