#include "app/tune/replay.h"

#include <algorithm>

#include "base/text.h"
#include "load/plan/workload.h"

namespace manx::app::tune {
namespace {

using load::Header;
using load::RequestKind;

constexpr std::string_view kSearchPath = "/search/";
constexpr std::chrono::seconds kWarmUp(5);
constexpr std::chrono::seconds kTrialDurationMax(10);

bool IsForSearch(const RequestKind& kind) { return kind.path.starts_with(kSearchPath); }

void KeepSearches(load::Plan& plan, std::vector<load::Requirement>& requirements) {
  // Then it was written for a URL that ends in /search.
  if (std::ranges::none_of(plan.requests, IsForSearch)) {
    for (RequestKind& kind : plan.requests) {
      if (kind.path.find("/_") != std::string::npos) kind.path.insert(0, "/search");
    }
  }
  std::erase_if(plan.requests, [&](const RequestKind& kind) {
    if (IsForSearch(kind)) return false;
    search::copy::Note(fmt::format("the request {} is not for /search, so it is left out", Quote(kind.name)));
    std::erase_if(requirements, [&](const load::Requirement& each) { return each.request == kind.name; });
    return true;
  });
  // A sample lacks most ids.
  for (RequestKind& kind : plan.requests) {
    const bool is_get = kind.body.empty() && (kind.method.empty() || EqualsIgnoringCase(kind.method, "GET"));
    const bool is_by_id =
        kind.path.find("/_doc/") != std::string::npos || kind.path.find("/_source/") != std::string::npos;
    if (is_get && is_by_id && kind.statuses.empty() && kind.contains.empty()) kind.statuses = {200, 404};
  }
}

Status DropKeys(std::vector<Header>& headers) {
  const auto is_key = [](const Header& header) { return EqualsIgnoringCase(header.name, "Authorization"); };
  for (const Header& header : headers) {
    if (is_key(header) && header.value.find("{{") != std::string::npos)
      return InvalidArgument(
          "the scenario sends users' tokens, which a scratch Manx cannot check; send Manx-User instead");
  }
  std::erase_if(headers, is_key);
  return {};
}

}  // namespace

Result<Replay> Replay::Read(load::Options options) {
  MANX_ASSIGN(load::Scenario scenario, load::Scenario::Read(*options.scenario));
  Replay replay{.requirements = options.requirements};
  for (const std::string& text : scenario.requirements) {
    if (!options.requirements.empty()) break;
    MANX_ASSIGN(replay.requirements.emplace_back(), load::Requirement::Parse(text));
  }
  // A run goes through the scenario once for each layout, so a long one can be cut short.
  if (options.rate || options.duration) {
    for (const load::Stage& stage : std::exchange(scenario.plan.stages, {}))
      scenario.rate = std::max({scenario.rate, stage.from, stage.to});
  }
  if (scenario.plan.warm_up == load::Nanos::zero()) scenario.plan.warm_up = kWarmUp;
  options.url = "http://127.0.0.1";
  MANX_ASSIGN(replay.plan, load::PlanOf(options, scenario));
  KeepSearches(replay.plan, replay.requirements);
  if (replay.plan.requests.empty()) return InvalidArgument("the scenario has no request for /search");
  MANX_TRY(DropKeys(replay.plan.headers));
  for (RequestKind& kind : replay.plan.requests) MANX_TRY(DropKeys(kind.headers));
  MANX_TRY(load::CheckRequirements(replay.requirements, replay.plan));
  MANX_ASSIGN(const auto workload, load::Workload::Compile(replay.plan));
  replay.rate = workload->schedule().peak_rate();
  replay.trial_duration =
      options.duration.value_or(std::min<load::Nanos>(workload->schedule().end(), kTrialDurationMax));
  return replay;
}

bool Replay::names_users() const {
  const auto has_user = [](const std::vector<Header>& headers) {
    return std::ranges::any_of(headers, [](const Header& each) { return EqualsIgnoringCase(each.name, "Manx-User"); });
  };
  return has_user(plan.headers) || std::ranges::any_of(plan.requests, has_user, &RequestKind::headers);
}

load::Plan Replay::PlanFor(const search::copy::Address& manx) const {
  load::Plan aimed = plan;
  aimed.url = manx.url;
  aimed.headers.push_back({"Authorization", "Bearer " + manx.key});
  return aimed;
}

}  // namespace manx::app::tune
