#include "load/compare.h"

#include <algorithm>
#include <array>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

#include "base/json_reader.h"
#include "base/json_writer.h"
#include "events/read/text_decoder.h"
#include "load/plan/scenario.h"
#include "load/report/spelling.h"

namespace manx::load {
namespace {

constexpr double kConfidence = 0.99;
// Neighbouring seconds are alike, so a run counts as only this many observations.
constexpr std::size_t kBlocksMax = 10;
// With this many runs a side, each is one observation, and the drift between runs is in the interval.
constexpr std::size_t kRunsMin = 3;
constexpr double kErrorShareMin = 0.001;
constexpr std::array kFigures{"p50", "p90", "p99"};

struct RunFigures {
  double requests = 0;
  double errors = 0;
  double cpu_ms = 0;  // 0 when it is not known.
  bool generator_was_limit = false;
  std::size_t length = 0;
  std::array<std::vector<double>, kFigures.size()> by_second;  // This and the next are logarithms of milliseconds.
  std::array<double, kFigures.size()> whole{};
};
using Side = std::vector<RunFigures>;

struct Change {
  std::string figure;
  double before = 0;  // This and the next are milliseconds, or for errors a share.
  double after = 0;
  double low = 0;  // This and the next bound the change: relative, or for errors absolute.
  double high = 0;
  std::string_view verdict;
};

Result<RunFigures> ReadRun(const std::filesystem::path& file) {
  MANX_ASSIGN(const std::string bytes, ReadWholeFile(file));
  Buffer decoded;
  const auto root = events::DecodeText(bytes, "", decoded).and_then([](std::string_view text) {
    return ParseJson(Buffer(text), 16);
  });
  if (!root) return Within(file.string(), root.error());
  const auto found = [](auto value, auto& target) { return value.get(target) == simdjson::SUCCESS; };
  RunFigures run;
  simdjson::dom::array seconds;
  if (!found((*root)["requests"], run.requests) || !found((*root)["errors"], run.errors) ||
      !found((*root)["seconds"], seconds) || run.errors < 0 || run.errors > run.requests) {
    return InvalidArgument("{} is not what manx load --json writes", file.string());
  }
  found((*root)["target_cpu_ms"], run.cpu_ms);
  found((*root)["generator"]["is_limit"], run.generator_was_limit);
  run.length = seconds.size();
  for (std::size_t i = 0; i < kFigures.size(); ++i) {
    for (const Json second : seconds) {
      if (double millis = 0; found(second["latency_ms"][kFigures[i]], millis) && millis > 0)
        run.by_second[i].push_back(std::log(millis));
    }
    if (run.by_second[i].size() < 2 || run.requests == 0)
      return InvalidArgument("{} covers less than two seconds, which shows nothing of the noise", file.string());
    double millis = 0;
    if (!found((*root)["latency_ms"][kFigures[i]], millis) || millis <= 0)
      return InvalidArgument("{} has no {}", file.string(), kFigures[i]);
    run.whole[i] = std::log(millis);
  }
  return run;
}

double Mean(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

bool HasManyRuns(const std::array<Side, 2>& sides) { return std::min(sides[0].size(), sides[1].size()) >= kRunsMin; }

std::vector<double> WholeRuns(const Side& side, std::size_t figure) {
  std::vector<double> observations(side.size());
  std::ranges::transform(side, observations.begin(), [&](const RunFigures& run) { return run.whole[figure]; });
  return observations;
}

std::vector<double> Blocks(const Side& side, std::size_t figure) {
  std::vector<double> observations;
  for (const RunFigures& run : side) {
    const std::span<const double> seconds = run.by_second[figure];
    const std::size_t blocks = std::min(seconds.size(), kBlocksMax);
    for (std::size_t block = 0; block < blocks; ++block) {
      const std::size_t begin = seconds.size() * block / blocks;
      observations.push_back(Mean(seconds.subspan(begin, seconds.size() * (block + 1) / blocks - begin)));
    }
  }
  return observations;
}

std::string_view VerdictOf(double low, double high, double threshold, double gain_min) {
  if (low > threshold) return "regression";
  if (high < -gain_min) return "improvement";
  return high > threshold ? "within noise" : "no change";
}

// Welch's interval, on logarithms.
Change CompareTimes(std::string figure, std::span<const double> before, std::span<const double> after,
                    double threshold) {
  double variance = 0;
  double spread_of_variance = 0;
  for (const auto values : {before, after}) {
    const auto count = static_cast<double>(values.size());
    const double mean = Mean(values);
    double own = 1e-12;
    for (const double value : values) own += (value - mean) * (value - mean) / (count - 1) / count;
    variance += own;
    spread_of_variance += own * own / (count - 1);
  }
  const double margin =
      quantile(boost::math::students_t(variance * variance / spread_of_variance), (1 + kConfidence) / 2) *
      std::sqrt(variance);
  const double low = std::expm1(Mean(after) - Mean(before) - margin);
  const double high = std::expm1(Mean(after) - Mean(before) + margin);
  return {std::move(figure),
          std::exp(Mean(before)),
          std::exp(Mean(after)),
          low,
          high,
          VerdictOf(low, high, threshold, threshold / (1 + threshold))};
}

Change CompareErrors(const std::array<Side, 2>& sides) {
  constexpr double kNormalQuantile = 2.576;
  std::array<double, 2> shares{};
  double variance = 0;
  for (std::size_t i = 0; i < 2; ++i) {
    double requests = 0;
    for (const RunFigures& run : sides[i]) {
      requests += run.requests;
      shares[i] += run.errors;
    }
    shares[i] /= requests;
    variance += shares[i] * (1 - shares[i]) / requests;
  }
  const double low = shares[1] - shares[0] - kNormalQuantile * std::sqrt(variance);
  const double high = shares[1] - shares[0] + kNormalQuantile * std::sqrt(variance);
  return {"errors", shares[0], shares[1], low, high, VerdictOf(low, high, kErrorShareMin, kErrorShareMin)};
}

Change CompareLatency(const std::array<Side, 2>& sides, std::size_t figure, double threshold) {
  const std::vector<double> before = WholeRuns(sides[0], figure);
  const std::vector<double> after = WholeRuns(sides[1], figure);
  if (HasManyRuns(sides)) return CompareTimes(kFigures[figure], before, after, threshold);
  Change change = CompareTimes(kFigures[figure], Blocks(sides[0], figure), Blocks(sides[1], figure), threshold);
  // A stall hardly moves the typical second.
  if (change.verdict != "regression" && std::expm1(Mean(after) - Mean(before)) > std::max(change.high, threshold)) {
    const auto spell = [](double log_millis) { return SpellTime(Nanos(std::llround(std::exp(log_millis) * 1e6))); };
    fmt::print(stderr,
               "warning: the whole run's {} rose from {} to {}; three pairs of runs would tell if that recurs\n",
               change.figure, spell(Mean(before)), spell(Mean(after)));
    change.verdict = "within noise";
  }
  return change;
}

std::vector<Change> Compare(const std::array<Side, 2>& sides, double threshold) {
  std::vector<Change> changes;
  changes.reserve(kFigures.size() + 2);
  for (std::size_t i = 0; i < kFigures.size(); ++i) changes.push_back(CompareLatency(sides, i, threshold));
  std::array<std::vector<double>, 2> cpu;
  for (std::size_t i = 0; i < 2; ++i) {
    for (const RunFigures& run : sides[i]) {
      if (run.cpu_ms > 0) cpu[i].push_back(std::log(run.cpu_ms));
    }
  }
  if (std::min(cpu[0].size(), cpu[1].size()) >= kRunsMin)
    changes.push_back(CompareTimes("target's CPU", cpu[0], cpu[1], threshold));
  changes.push_back(CompareErrors(sides));
  return changes;
}

std::string TextOf(const std::vector<Change>& changes) {
  Table table{{"", "before", "after", "change, 99% interval", "verdict"}};
  for (const Change& change : changes) {
    const bool is_share = change.figure == "errors";
    const auto spell = [&](double value) {
      return is_share ? fmt::format("{:.3g}%", 100 * value) : SpellTime(Nanos(std::llround(value * 1e6)));
    };
    const auto bound = [&](double value) {
      return value > 100 ? "far more" : fmt::format("{:+.{}f}%", 100 * value, is_share ? 2 : 0);
    };
    table.push_back({change.figure, spell(change.before), spell(change.after),
                     bound(change.low) + " to " + bound(change.high), std::string(change.verdict)});
  }
  return SpellTable(table);
}

std::string JsonOf(const std::vector<Change>& changes) {
  Buffer text;
  JsonWriter json(text);
  json.BeginArray();
  for (const auto& [figure, before, after, low, high, verdict] : changes) {
    json.BeginObject().Key("figure").String(figure).Key("before").Double(before).Key("after").Double(after);
    json.Key("low").Double(low).Key("high").Double(high).Key("verdict").String(verdict).EndObject();
  }
  json.EndArray();
  return std::string(text.view()) + '\n';
}

}  // namespace

Status RunCompare(const CompareOptions& options) {
  std::array<Side, 2> sides;
  for (std::size_t i = 0; i < options.files.size(); ++i) {
    MANX_ASSIGN(const RunFigures run, ReadRun(options.files[i]));
    sides[i % 2].push_back(run);
    const auto rate = [](const RunFigures& each) { return each.requests / static_cast<double>(each.length); };
    const std::string name = options.files[i].string();
    if (run.generator_was_limit) fmt::print(stderr, "warning: in {} the generator was the limit\n", name);
    if (std::abs(rate(run) / rate(sides[0].front()) - 1) > 0.1)
      fmt::print(stderr, "warning: {} has another rate than the first run\n", name);
  }
  const std::vector<Change> changes = Compare(sides, options.threshold_percent / 100);
  if (!options.json && !HasManyRuns(sides)) fmt::print("The percentiles are those of a typical second.\n\n");
  fmt::print("{}", options.json ? JsonOf(changes) : TextOf(changes));
  std::fflush(stdout);
  if (std::ranges::count(changes, "regression", &Change::verdict) > 0) return InvalidArgument("there is a regression");
  return {};
}

}  // namespace manx::load
