#include "app/tune/bench.h"

#include <algorithm>
#include <utility>

#include "load/run.h"
#include "search/copy/bulk_writer.h"

namespace manx::app::tune {
namespace {

using search::copy::IndexSpec;
using search::copy::Page;
using search::copy::RawValue;

// Refreshes by count, not by time, give each layout the same segments before merges.
constexpr std::uint64_t kRefreshes = 5;
constexpr std::uint64_t kPageSize = 1000;
// Without a requirement, the peak is where p99 passes the higher of these.
constexpr double kTailMillisMin = 100;
constexpr double kTailOverFirstMax = 3;
// Between two measurements of one layout.
constexpr double kDriftMax = 1.25;

Status CheckWhole(const load::Report& report) {
  if (!report.breakdown.empty()) return Fail(ErrorCode::kIo, "{}", report.breakdown);
  return report.interrupted ? Fail(ErrorCode::kUnavailable, "interrupted") : Status();
}

}  // namespace

Bench::Bench(Parts parts, std::string graph, Findings& findings)
    : parts_(std::move(parts)),
      graph_(std::move(graph)),
      findings_(findings),
      requirements_(parts_.replay.requirements) {}

void Bench::Warn(std::string_view warning) {
  findings_.warnings.push_back(fmt::format("layout {}: {}", findings_.rows.size() + 1, warning));
}

Status Bench::Fill(ScratchManx& manx, const std::string& scratch_name, Row& row) {
  IndexSpec spec = row.variant.SpecFrom(parts_.original, parts_.options.replicas);
  const std::string interval = spec.Setting("refresh_interval");
  spec.Set("refresh_interval", "-1");
  const std::string path = "/" + search::copy::PathSegment(spec.name);
  MANX_TRY(manx.remote().Call({"PUT", path, spec.Body()}));
  MANX_TRY(parts_.cluster.AwaitShards(scratch_name));

  search::copy::BulkWriter writer(manx.remote(), spec.name, /*is_alias=*/false);
  const std::uint64_t part = (parts_.sample.size() + kRefreshes - 1) / kRefreshes;
  MANX_TRY(parts_.sample.Replay(row.variant.without, std::min(part, kPageSize), [&](const Page& page) -> Status {
    MANX_TRY(writer.Write(page.documents));
    if (page.before / part < (page.before + page.documents.size()) / part)
      MANX_TRY(manx.remote().Call({"POST", path + "/_refresh"}));
    return {};
  }));
  const std::string restored = interval.empty() ? "null" : search::copy::JsonString(interval);
  MANX_TRY(manx.remote().Call({"PUT", path + "/_settings", RawValue().With("refresh_interval", restored)}));
  MANX_ASSIGN(row.figures, parts_.cluster.Settle(scratch_name, parts_.interruption));
  if (row.figures.documents != parts_.sample.size())
    Warn(fmt::format("the sample's {} documents made {}; do ids repeat?", parts_.sample.size(), row.figures.documents));
  return {};
}

Status Bench::CompareHits(ScratchManx& manx, const load::Plan& plan, Row& row) {
  MANX_ASSIGN(const Answers answers, AskFirstSearches(plan, manx.remote(), parts_.interruption));
  if (!first_answers_) {
    if (!answers.kind_failure.empty()) return InvalidArgument("{}", answers.kind_failure);
    if (2 * answers.empty > answers.tops.size()) {
      Warn(
          fmt::format("{} of the first {} searches match nothing, and those are cheap; check the scenario's words and "
                      "users against the sample",
                      answers.empty, answers.tops.size()));
    }
    first_answers_ = answers;
  }
  if (!answers.kind_failure.empty()) Warn(answers.kind_failure);
  row.change = TopTenChange::Between(*first_answers_, answers);
  return {};
}

Status Bench::Time(const load::Plan& plan, const std::string& scratch_name, Row& row) {
  const load::Setup setup{.cores = parts_.cores, .quiet = true};
  // Apart from the run, so that OpenSearch's own count of its time leaves it out too.
  load::Plan warm_up = plan;
  warm_up.stages = {{parts_.replay.rate, parts_.replay.rate, std::exchange(warm_up.warm_up, {})}};
  MANX_ASSIGN(const load::Report warming, load::Run(warm_up, setup, parts_.interruption));
  MANX_TRY(CheckWhole(warming));

  load::Plan timed = plan;
  timed.warm_up = {};
  timed.first_number = warming.workload->schedule().size();
  MANX_ASSIGN(const IndexFigures before, parts_.cluster.FiguresOf(scratch_name));
  MANX_ASSIGN(const load::Report report, load::Run(timed, setup, parts_.interruption));
  MANX_TRY(CheckWhole(report));
  MANX_ASSIGN(const IndexFigures after, parts_.cluster.FiguresOf(scratch_name));
  const load::Outcomes total = report.tally.Total();
  row.requests = total.count();
  row.errors = total.failed.count();
  row.p50 = total.Latency().Quantile(0.5);
  row.p99 = total.Latency().Quantile(0.99);
  const std::chrono::milliseconds busy(after.search_millis - std::min(before.search_millis, after.search_millis));
  row.shard_time = load::Nanos(busy) / std::max<std::uint64_t>(row.requests, 1);
  for (const std::string& warning : report.Warnings()) Warn(warning);
  for (const auto& [cause, count] : total.errors) Warn(fmt::format("{} requests failed: {}", count, cause));
  return {};
}

Status Bench::FindPeak(load::Plan plan, Row& row) {
  if (requirements_.empty()) {
    const double millis = std::max(kTailMillisMin, kTailOverFirstMax * load::Seconds(row.p99) * 1000);
    MANX_ASSIGN(requirements_.emplace_back(), load::Requirement::Parse(fmt::format("p99<{:.0f}ms", millis)));
  }
  findings_.requirements.clear();
  for (const load::Requirement& requirement : requirements_) findings_.requirements.push_back(requirement.text);
  // Layouts are alike, so the last one's peak spares the trials on the way there.
  const double last_peak = findings_.rows.empty() ? 0 : findings_.rows.back().peak_rate;
  const double start = last_peak > 0 ? last_peak : parts_.replay.rate;
  plan.stages = {{start, start, parts_.replay.trial_duration}};
  plan.warm_up = {};
  plan.first_number =
      row.requests + static_cast<std::uint64_t>(parts_.replay.rate * load::Seconds(parts_.replay.plan.warm_up));
  const load::Setup setup{.cores = parts_.cores, .requirements = requirements_, .quiet = true};
  MANX_ASSIGN(const load::Report report, load::FindMax(plan, parts_.options.load.rate_max, setup, parts_.interruption));
  MANX_TRY(CheckWhole(report));
  const load::Trial* lowest_miss = nullptr;
  for (const load::Trial& trial : report.trials) {
    if (trial.met) row.peak_rate = std::max(row.peak_rate, trial.rate);
    if (!trial.met && (lowest_miss == nullptr || trial.rate < lowest_miss->rate)) lowest_miss = &trial;
  }
  row.peak_is_bound = row.peak_rate > 0 && (lowest_miss == nullptr || lowest_miss->generator_is_limit);
  return {};
}

void Bench::CheckSteady(const Row& again) {
  const Row& first = findings_.rows.front();
  const auto differ = [](double a, double b) { return std::max(a, b) > kDriftMax * std::min(a, b); };
  if (!differ(load::Seconds(first.p50), load::Seconds(again.p50)) && !differ(first.peak_rate, again.peak_rate)) return;
  findings_.warnings.emplace_back(
      "layout 1 gave another p50 or peak when it was measured again, so the times say little about the layouts; the "
      "machines were busy or still warming up: run it again, with a longer --warm-up and --duration");
}

Status Bench::Measure(const Variant& variant) {
  const std::string own_prefix = fmt::format("{}-", findings_.rows.size() + 1);
  const std::string scratch_name = own_prefix + parts_.original.name;
  Row row{.variant = variant, .scratch_index = parts_.cluster.prefix() + scratch_name};
  MANX_ASSIGN(const auto manx, ScratchManx::Start(parts_.options, parts_.cluster.prefix() + own_prefix, parts_.folder,
                                                  parts_.interruption));
  if (!graph_.empty()) {
    if (const Status imported = manx->ImportGraph(std::exchange(graph_, {})); !imported)
      return Within("the access graph", imported.error());
  }
  const load::Plan plan = parts_.replay.PlanFor(manx->address());
  MANX_TRY(Fill(*manx, scratch_name, row));
  MANX_TRY(CompareHits(*manx, plan, row));
  MANX_TRY(Time(plan, scratch_name, row));
  MANX_TRY(FindPeak(plan, row));
  // If OpenSearch has gone meanwhile, the figures are those of its failure.
  MANX_TRY(parts_.cluster.FiguresOf(scratch_name));
  if (variant.is_repeat) CheckSteady(row);
  findings_.rows.push_back(std::move(row));
  return {};
}

}  // namespace manx::app::tune
