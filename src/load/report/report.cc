#include "load/report/report.h"

#include <algorithm>
#include <cmath>

#include "load/report/growth.h"

namespace manx::load {
namespace {

constexpr double kBusyMax = 0.9;
// Lag matters when it is long in itself, and also a fair share of what is reported.
constexpr Nanos kLagMax = std::chrono::milliseconds(2);
constexpr int kLatencyOverLagMin = 10;

std::vector<std::string> Heading(std::vector<std::string> cells) {
  for (const auto& [name, share] : kPercentiles) cells.emplace_back(name);
  return cells;
}

std::vector<std::string> Row(std::vector<std::string> cells, const Distribution& times) {
  for (const auto& [name, share] : kPercentiles) cells.push_back(SpellTime(times.Quantile(share)));
  return cells;
}

}  // namespace

bool Report::met() const { return std::ranges::all_of(verdicts, &Verdict::met); }

std::string Report::Target() const { return OriginOf(workload->url()) + workload->url().path; }

std::vector<const Second*> Report::EverySecond() const {
  static const Second kEmpty;
  std::vector<const Second*> seconds(static_cast<std::size_t>(std::ceil(Seconds(duration))), &kEmpty);
  for (const auto& [number, second] : tally.seconds) {
    if (number >= std::ssize(seconds)) seconds.resize(static_cast<std::size_t>(number) + 1, &kEmpty);
    seconds[static_cast<std::size_t>(number)] = &second;
  }
  return seconds;
}

std::string Report::GeneratorLimit() const {
  const Effort& effort = tally.effort;
  if (effort.busiest > kBusyMax)
    return fmt::format("one of its threads was {:.0f}% busy; add --threads or --workers",
                       std::min(effort.busiest, 1.0) * 100);
  const Distribution latency = tally.Total().Latency();
  for (const auto& [name, share] : std::span(kPercentiles).first(3)) {
    const Nanos lag = effort.lag.Quantile(share);
    if (lag <= kLagMax || lag * kLatencyOverLagMin <= latency.Quantile(share)) continue;
    return fmt::format("it ran {} late at {}, which is part of the latency; give it cores of its own", SpellTime(lag),
                       name);
  }
  return {};
}

std::vector<std::string> Report::Warnings() const {
  std::vector<std::string> warnings;
  if (interrupted) warnings.push_back("the run was interrupted" + (breakdown.empty() ? "" : ": " + breakdown));
  if (const std::string limit = GeneratorLimit(); !limit.empty())
    warnings.push_back("the generator is the limit: " + limit);
  if (tally.effort.held_back > 0) {
    warnings.push_back(
        fmt::format("the generator's connections were all in use when {} requests fell due; their wait is in the "
                    "latency, but the target saw a lower rate. See --connections and ulimit -n",
                    SpellCount(tally.effort.held_back)));
  }
  if (const Outcomes total = tally.Total(); total.count() > 0 && total.good.count() == 0)
    warnings.emplace_back("no request succeeded");
  for (const auto& [name, samples] : scraped.series) {
    const auto growth = FindGrowth(name, samples);
    if (growth)
      warnings.push_back(fmt::format("steady growth: {} rises by {} a minute from second {:.0f} on", name,
                                     SpellAmount(growth->per_minute), growth->since));
  }
  if (scraped.failures > 0 && scraped.series.empty()) {
    warnings.push_back(fmt::format(
        "the target's metrics could not be read ({}), so no growth would show; see --metrics", scraped.last_failure));
  } else if (scraped.failures > 0) {
    warnings.push_back(
        fmt::format("{} reads of the target's metrics failed: {}", scraped.failures, scraped.last_failure));
  }
  return warnings;
}

std::optional<Nanos> Report::TargetCpu() const {
  const auto found = scraped.series.find(std::string(kCpuSeries));
  const std::uint64_t requests = tally.Total().count();
  if (found == scraped.series.end() || found->second.size() < 2 || requests == 0 || scraped.failures > 0)
    return std::nullopt;
  const std::vector<Sample>& samples = found->second;
  if (!std::ranges::is_sorted(samples, {}, &Sample::value)) return std::nullopt;
  return Nanos(std::llround((samples.back().value - samples.front().value) * 1e9 / static_cast<double>(requests)));
}

std::string Report::Headline() const {
  const Outcomes total = tally.Total();
  const double rate = duration > Nanos::zero() ? static_cast<double>(total.count()) / Seconds(duration) : 0;
  return fmt::format("{} requests in {}, {} a second; {} failed ({})", SpellCount(total.count()), SpellTime(duration),
                     SpellAmount(rate), SpellCount(total.failed.count()),
                     SpellShare(total.failed.count(), total.count()));
}

Table Report::Times() const {
  const Outcomes total = tally.Total();
  if (total.count() == 0) return {};
  Table table{Heading({""}), Row({"latency, from the planned time"}, total.Latency())};
  if (total.service.count() > 0) table.push_back(Row({"service time, from sending"}, total.service));
  if (total.server.count() > 0) table.push_back(Row({"the server's own time"}, total.server));
  table.push_back(Row({"the generator's lag"}, tally.effort.lag));
  return table;
}

Table Report::Requests() const {
  if (workload->plan().requests.size() == 1) return {};
  Table table{Heading({"request", "count", "failed"})};
  table.front().insert(table.front().end(), {"server p50", "server p99"});
  for (const auto& [kind, outcomes] : tally.kinds) {
    table.push_back(
        Row({workload->plan().requests[kind].name, SpellCount(outcomes.count()), SpellCount(outcomes.failed.count())},
            outcomes.Latency()));
    for (const double share : {0.5, 0.99})
      table.back().push_back(outcomes.server.count() == 0 ? "" : SpellTime(outcomes.server.Quantile(share)));
  }
  return table;
}

Table Report::Errors() const {
  const Outcomes total = tally.Total();
  if (total.errors.empty()) return {};
  Table table{{"failure", "count"}};
  for (const auto& [cause, count] : total.errors) table.push_back({cause, SpellCount(count)});
  return table;
}

Table Report::Trials() const {
  if (trials.empty()) return {};
  Table table{{"rate", "verdict", "found"}};
  for (const Trial& trial : trials)
    table.push_back({fmt::format("{}/s", trial.rate), trial.met ? "met" : "missed", trial.found});
  return table;
}

std::string TextOf(const Report& report) {
  std::string text = report.Headline() + "\n";
  if (const auto cpu = report.TargetCpu())
    text += fmt::format("The target used {} of CPU a request.\n", SpellTime(*cpu));
  for (const Table& table : {report.Times(), report.Requests(), report.Errors(), report.Trials()}) {
    if (!table.empty()) text += "\n" + SpellTable(table);
  }
  if (!report.verdicts.empty()) text += '\n';
  for (const auto& [requirement, met, found] : report.verdicts)
    text += fmt::format("{}: {} ({})\n", met ? "met" : "missed", requirement, found);
  return report.search_outcome.empty() ? text : text + report.search_outcome + "\n";
}

}  // namespace manx::load
