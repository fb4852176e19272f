#include "load/report/requirement.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "base/names.h"
#include "base/text.h"
#include "load/plan/schedule.h"
#include "load/report/spelling.h"
#include "net/syntax.h"

namespace manx::load {
namespace {

using Subject = Requirement::Subject;

// Leaves in `text` what follows.
std::optional<double> TakeNumber(std::string_view& text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text = Trim(text.substr(static_cast<std::size_t>(end - text.data())));
  return error == std::errc() && std::isfinite(number) && number >= 0 ? std::optional(number) : std::nullopt;
}

bool ReadStatistic(std::string_view name, Requirement& requirement) {
  for (const auto& [prefix, subject] : {std::pair{"service.", Subject::kService}, {"server.", Subject::kServer}}) {
    if (!name.starts_with(prefix)) continue;
    requirement.subject = subject;
    net::TakeUntil(name, '.');
    break;
  }
  if (name == "max") requirement.share = 1;
  if (!name.starts_with('p')) return name == "max" || name == "mean";
  name.remove_prefix(1);
  requirement.share = TakeNumber(name).value_or(0) / 100;
  return name.empty() && requirement.share > 0 && requirement.share <= 1;
}

bool IsAboutErrors(const Requirement& each) {
  return each.subject == Subject::kErrorCount || each.subject == Subject::kErrorShare;
}

Verdict JudgeOne(const Requirement& requirement, const Outcomes& outcomes, bool errors_are_slow) {
  const auto verdict = [&](double value, std::string found) {
    return Verdict{requirement.text, value < requirement.bound || (requirement.or_equal && value == requirement.bound),
                   std::move(found)};
  };
  const std::uint64_t errors = outcomes.failed.count();
  if (outcomes.count() == 0) return {requirement.text, false, "no requests"};
  if (requirement.subject == Subject::kErrorCount) return verdict(static_cast<double>(errors), SpellCount(errors));
  if (requirement.subject == Subject::kErrorShare)
    return verdict(Ratio(errors, outcomes.count()), SpellShare(errors, outcomes.count()));
  const std::uint64_t rank = Distribution::RankOf(requirement.share.value_or(1), outcomes.count());
  if (errors_are_slow && rank > outcomes.good.count())
    return {requirement.text, false, SpellShare(errors, outcomes.count()) + " failed"};
  if (errors_are_slow && requirement.subject == Subject::kLatency && requirement.share) {
    return verdict(Seconds(outcomes.good.AtRank(rank)), SpellTime(outcomes.good.AtRank(rank)));
  }
  const Distribution times = requirement.subject == Subject::kService  ? outcomes.service
                             : requirement.subject == Subject::kServer ? outcomes.server
                                                                       : outcomes.Latency();
  if (times.count() == 0) return {requirement.text, false, "no reply gave that time"};
  const Nanos time = requirement.share ? times.Quantile(*requirement.share) : times.mean();
  return verdict(Seconds(time), SpellTime(time));
}

}  // namespace

Result<Requirement> Requirement::Parse(std::string_view text) {
  static const std::map<std::string_view, double> kUnitsInASecond{{"us", 1e6}, {"µs", 1e6}, {"ms", 1e3}, {"s", 1}};
  Requirement requirement{std::string(Trim(text))};
  std::string_view bound = text;
  if (text.find(':') != std::string_view::npos) requirement.request = Trim(net::TakeUntil(bound, ':'));
  const std::string_view name = Trim(bound.substr(0, bound.find_first_of("<=")));
  bound.remove_prefix(std::min(bound.find_first_of("<="), bound.size()));
  requirement.or_equal = bound.starts_with("<=") || bound.starts_with('=');
  bound = Trim(bound.substr(std::min(bound.find_first_not_of("<="), bound.size())));
  const auto number = TakeNumber(bound);
  if (number && name == "errors" && (bound.empty() || bound == "%")) {
    requirement.subject = bound.empty() ? Subject::kErrorCount : Subject::kErrorShare;
    requirement.bound = bound.empty() ? *number : *number / 100;
    return requirement;
  }
  if (!number || !kUnitsInASecond.contains(bound) || !ReadStatistic(name, requirement)) {
    return InvalidArgument("{} is no requirement such as p99.9<10ms, max<1s or errors<0.1%", Quote(text));
  }
  requirement.bound = *number / kUnitsInASecond.at(bound);
  return requirement;
}

Status CheckRequirements(const std::vector<Requirement>& requirements, const Plan& plan) {
  const std::vector<std::string> names = NamesOf(plan.requests);
  for (const Requirement& each : requirements) {
    if (each.request.empty() || std::ranges::find(names, each.request) != names.end()) continue;
    return InvalidArgument("{} names no request{}", Quote(each.text), Suggest(each.request, names));
  }
  return {};
}

std::vector<Verdict> Judge(const std::vector<Requirement>& requirements, const Plan& plan, const Tally& tally) {
  std::vector<Verdict> verdicts;
  for (const Requirement& requirement : requirements) {
    Outcomes outcomes;
    for (const auto& [kind, each] : tally.kinds) {
      if (requirement.request.empty() || plan.requests[kind].name == requirement.request) outcomes.Add(each);
    }
    const auto bounds_errors = [&](const Requirement& each) {
      return IsAboutErrors(each) && (each.request.empty() || each.request == requirement.request);
    };
    verdicts.push_back(JudgeOne(requirement, outcomes, std::ranges::none_of(requirements, bounds_errors)));
  }
  return verdicts;
}

}  // namespace manx::load
