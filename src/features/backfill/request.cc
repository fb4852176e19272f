#include "features/backfill/request.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"

namespace manx::features::backfill {
namespace {

// An aggregate keeps all its windows, since an approximate one may size its state by them.
Request::View Narrow(const StoreConfig& config, const Plan& plan, std::span<const Feature* const> features) {
  std::set<std::size_t> aggregates;
  for (const Feature* feature : features) aggregates.insert(feature->aggregate);
  ViewConfig narrowed = plan.view;
  narrowed.aggregates.clear();
  std::set<std::size_t> fields;
  for (const std::size_t position : aggregates) {
    const AggregateConfig& aggregate = narrowed.aggregates.emplace_back(plan.view.aggregates[position]);
    if (aggregate.field) fields.insert(*aggregate.field);
    if (aggregate.where) fields.insert(aggregate.where->fields_read().begin(), aggregate.where->fields_read().end());
  }
  Request::View view{.stream = &config.StreamNamed(plan.view.stream),
                     .plan = std::make_shared<const Plan>(std::move(narrowed)),
                     .fields = {fields.begin(), fields.end()}};
  for (const Feature* feature : features) view.features.push_back(*view.plan->FindFeature(feature->name));
  return view;
}

}  // namespace

Result<Request> Request::Make(const StoreConfig& config, const Options& options) {
  std::vector<ViewFeature> asked;
  const auto ask = [&](std::string_view reference) {
    return config.Resolve(reference).map(
        [&](const auto& named) { asked.insert(asked.end(), named.begin(), named.end()); });
  };
  if (!options.feature_service.empty()) {
    MANX_ASSIGN(const FeatureService* service, config.FindService(options.feature_service));
    for (const std::string& reference : service->features) MANX_TRY(ask(reference));
  }
  for (const std::string& reference : options.features) MANX_TRY(ask(Trim(reference)));
  if (asked.empty()) return InvalidArgument("name the features with --features or --feature-service");

  Request request;
  std::vector<const Plan*> plans;
  std::vector<std::vector<const Feature*>> features;
  std::map<std::string, const Feature*> columns;
  for (const auto& [plan, feature] : asked) {
    const auto [column, is_new] = columns.emplace(fmt::format("{}__{}", plan->view.name, feature->name), feature);
    if (column->second != feature) return InvalidArgument("two columns would be named {}", Quote(column->first));
    if (!is_new) continue;
    request.column_names.push_back(column->first);
    const auto view = static_cast<std::size_t>(std::ranges::find(plans, plan) - plans.begin());
    if (view == plans.size()) {
      plans.push_back(plan);
      features.emplace_back();
    }
    features[view].push_back(feature);
    if (request.spans.empty() || request.spans.back().view != view) request.spans.push_back({view, 0});
    ++request.spans.back().count;
  }
  for (std::size_t view = 0; view < plans.size(); ++view) {
    const auto* stream = request.views.emplace_back(Narrow(config, *plans[view], features[view])).stream;
    if (std::ranges::count(request.streams, stream) == 0) request.streams.push_back(stream);
  }
  return request;
}

}  // namespace manx::features::backfill
