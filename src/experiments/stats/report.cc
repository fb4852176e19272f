#include "experiments/stats/report.h"

#include <fmt/format.h>
#include <unicode/normalizer2.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"

namespace manx::experiments::stats {
namespace {

void Correct(std::span<Estimate* const> family) {
  for (const auto& [plain, corrected] :
       {std::pair(&Estimate::p, &Estimate::holm_p), std::pair(&Estimate::sequential_p, &Estimate::holm_sequential_p)}) {
    std::vector<double> p;
    for (const Estimate* estimate : family) p.push_back(estimate->*plain);
    p = HolmAdjusted(p);
    for (std::size_t i = 0; i < family.size(); ++i) family[i]->*corrected = p[i];
  }
}

// A family is one estimate of every metric and variation. The second round's holds those behind the verdicts: CUPED's
// where there is one, and the plain one elsewhere.
void CorrectAll(std::vector<std::vector<Outcome>>& outcomes) {
  for (const auto scale : {&Comparison::absolute, &Comparison::relative}) {
    for (const bool with_cuped : {false, true}) {
      std::vector<Estimate*> family;
      for (auto& metric : outcomes) {
        for (Outcome& outcome : metric) {
          const bool has_cuped = with_cuped && outcome.cuped && *outcome.cuped.*scale;
          // It has a name because g++ 12 applies `.*` to a copy of a conditional's result.
          Comparison& comparison = has_cuped ? *outcome.cuped : outcome.plain;
          if (auto& estimate = comparison.*scale) family.push_back(&*estimate);
        }
      }
      Correct(family);
    }
  }
}

Verdict Judge(const Outcome& outcome, const Report& report) {
  const std::optional<Estimate>& estimate = outcome.best().absolute;
  if (!estimate) return Verdict::kNoEstimate;
  if (report.srm.flagged()) return Verdict::kUntrusted;
  // The sequential test rests on a normal approximation, and in a tiny sample it can be the laxer of the two.
  if (estimate->holm_p >= report.settings.alpha) return Verdict::kUnclear;
  const bool higher = estimate->value > 0;
  if (estimate->holm_sequential_p < report.settings.alpha) return higher ? Verdict::kHigher : Verdict::kLower;
  return higher ? Verdict::kHigherAtPlannedEnd : Verdict::kLowerAtPlannedEnd;
}

// Without case, the choice of Unicode form, and a closing full stop.
std::string Folded(const std::string& name) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* folding = icu::Normalizer2::getNFKCCasefoldInstance(status);
  std::string folded;
  icu::StringByteSink sink(&folded);
  if (folding != nullptr) folding->normalizeUTF8(0, name, sink, nullptr, status);
  if (folded.ends_with('.')) folded.pop_back();
  return U_SUCCESS(status) != 0 ? folded : name;
}

// "Control" beside "control" is likelier a slip than a third variation, but only the user knows.
void WarnAboutSimilarNames(Report& report) {
  const std::vector<std::string>& names = report.observed.variations;
  std::map<std::string, std::string_view> by_folded;
  for (const std::string& name : names) {
    const auto [twin, is_new] = by_folded.try_emplace(Folded(name), name);
    if (is_new) continue;
    report.warnings.push_back({"similar_variations", fmt::format("{} and {} count as different variations",
                                                                 Quote(twin->second), Quote(name))});
  }
}

void Warn(Report& report) {
  const Observations& observed = report.observed;
  if (report.srm.flagged()) {
    report.warnings.push_back(
        {"srm", fmt::format("sample ratio mismatch: the variations' sizes do not fit {} (p = {:.3g}); find the cause "
                            "before trusting any figure",
                            report.has_equal_weights() ? "equal weights" : "their weights", report.srm.p)});
  }
  if (observed.units_in_several_variations > 0) {
    report.warnings.push_back({"several_variations", fmt::format("units left out for being in several variations: {}",
                                                                 observed.units_in_several_variations)});
  }
  for (std::size_t i = 0; i < observed.variations.size(); ++i) {
    if (observed.weights[i] > 0 || observed.units[i] == 0 || !report.has_weights()) continue;
    report.warnings.push_back(
        {"unexpected_variation",
         fmt::format("the variation {} has units but no weight, so SRM leaves it out", Quote(observed.variations[i]))});
  }
}

}  // namespace

Report Report::Of(Observations observations, const Settings& settings) {
  Report report{.settings = settings, .observed = std::move(observations)};
  const Observations& observed = report.observed;
  report.srm = TestSampleRatio(observed.units, observed.weights);
  for (const Observations::Metric& metric : observed.metrics) {
    std::vector<Outcome>& outcomes = report.outcomes.emplace_back();
    for (std::size_t variation = 0; variation < observed.variations.size(); ++variation) {
      if (variation == observed.control) continue;
      const Moments& control = metric.groups[observed.control];
      outcomes.push_back({variation, Compare(control, metric.groups[variation], metric.kind, settings)});
      if (metric.kind != MetricKind::kMeanWithCovariate) continue;
      outcomes.back().cuped = CompareWithCuped(control, metric.groups[variation], settings);
    }
  }
  CorrectAll(report.outcomes);
  for (auto& metric : report.outcomes) {
    for (Outcome& outcome : metric) outcome.verdict = Judge(outcome, report);
  }
  Warn(report);
  WarnAboutSimilarNames(report);
  return report;
}

bool Report::has_weights() const {
  return std::ranges::any_of(observed.weights, [](double weight) { return weight > 0; });
}

bool Report::has_equal_weights() const {
  return std::ranges::adjacent_find(observed.weights, std::not_equal_to()) == observed.weights.end();
}

}  // namespace manx::experiments::stats
