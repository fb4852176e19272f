#include "features/selection.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/key_column.h"
#include "base/text.h"

namespace manx::features {
namespace {

Status AddFeatures(const Catalog& catalog, std::string_view reference, bool numbers_only, Selection& selection) {
  const std::size_t colon = reference.find(':');
  if (colon == std::string_view::npos)
    return InvalidArgument("write the feature {} as 'view:feature'", Quote(reference));
  MANX_ASSIGN(const View* source, catalog.FindView(reference.substr(0, colon)));
  auto view = std::ranges::find(selection.views, source, &Selection::View::source);
  if (view == selection.views.end()) view = selection.views.insert(view, {.source = source});

  const Plan& plan = source->plan();
  const auto add = [&](std::size_t feature) {
    view->features.push_back(feature);
    view->outputs.push_back(selection.outputs.size());
    selection.outputs.push_back({static_cast<std::size_t>(view - selection.views.begin()), &plan.features[feature]});
  };
  const std::string_view name = reference.substr(colon + 1);
  if (name == "*") {
    for (std::size_t feature = 0; feature < plan.features.size(); ++feature) {
      if (!numbers_only || plan.features[feature].lane) add(feature);
    }
    return {};
  }
  MANX_ASSIGN(const std::size_t feature, plan.RequireFeature(name));
  if (numbers_only && !plan.features[feature].lane) {
    return InvalidArgument("{} is not a number; read it with get-online-features", Quote(reference));
  }
  add(feature);
  return {};
}

// The column with the key's own name, or else one with the name of an entity that stands for it.
auto FindKeyColumn(std::vector<EntityColumn>& entities, std::span<const EntityName> aliases, std::string_view key) {
  auto found = std::ranges::find(entities, key, &EntityColumn::name);
  for (const EntityName& alias : aliases) {
    if (found == entities.end() && alias.key == key)
      found = std::ranges::find(entities, alias.name, &EntityColumn::name);
  }
  return found;
}

// Gives each view its key's columns. Two views may want one column in different types.
Status BindKeys(std::vector<EntityColumn>& entities, std::span<const EntityName> aliases, Selection& selection) {
  std::vector<std::shared_ptr<const Column>> sent(entities.size());
  std::vector<Selection::KeyColumn> echoed(entities.size());
  for (Selection::View& view : selection.views) {
    const ViewConfig& config = view.source->plan().view;
    for (const Field& part : config.key) {
      const auto entity = FindKeyColumn(entities, aliases, part.name);
      if (entity == entities.end()) {
        return InvalidArgument("'entities' lacks {}, a key of the view {}", Quote(part.name), Quote(config.name));
      }
      if (!entity->values) return Within("the entity column " + Quote(entity->name), entity->values.error());
      const auto position = static_cast<std::size_t>(entity - entities.begin());
      if (!sent[position]) sent[position] = std::make_shared<const Column>(std::move(*entity->values));
      MANX_ASSIGN(auto converted, ConvertKeyColumn(*sent[position], part));
      const auto column = converted ? std::make_shared<const Column>(std::move(*converted)) : sent[position];
      if (!echoed[position].values) echoed[position] = {part.name, column};
      view.key.push_back(column.get());
      selection.owned_columns.push_back(column);
    }
  }
  std::erase_if(echoed, [](const Selection::KeyColumn& key) { return !key.values; });
  selection.keys = std::move(echoed);
  return {};
}

}  // namespace

Result<Selection> Selection::Make(const Catalog& catalog, FeatureQuery query, const Limits& limits) {
  Selection selection;
  const std::vector<std::string>* references = &query.features;
  if (!query.feature_service.empty()) {
    MANX_ASSIGN(const FeatureService* service, catalog.config->FindService(query.feature_service));
    references = &service->features;
  }
  for (const std::string& reference : *references) {
    MANX_TRY(AddFeatures(catalog, reference, query.numbers_only, selection));
    if (selection.outputs.size() > kFeaturesPerReadMax) {
      return Fail(ErrorCode::kTooLarge, "one request reads at most {} features", kFeaturesPerReadMax);
    }
  }
  if (selection.outputs.empty()) return InvalidArgument("the request names no features; list some as 'view:feature'");
  MANX_TRY(BindKeys(query.entities, catalog.config->entities, selection));

  const KeyColumn& first = selection.keys.front();
  selection.row_count = first.values->size();
  for (const KeyColumn& key : selection.keys) {
    if (key.values->size() == selection.row_count) continue;
    return InvalidArgument("the entity columns must have one length, but {} has {} values and {} has {}",
                           Quote(first.name), selection.row_count, Quote(key.name), key.values->size());
  }
  if (selection.row_count == 0) return InvalidArgument("the entity column {} is empty", Quote(first.name));
  if (selection.row_count * selection.outputs.size() > limits.cells_max) {
    return Fail(ErrorCode::kTooLarge,
                "{} rows of {} features are over the limit of {} cells in one reply (limits.cells_max)",
                selection.row_count, selection.outputs.size(), limits.cells_max);
  }
  return selection;
}

}  // namespace manx::features
