#include "features/writer/view_order.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "features/view_checks.h"

namespace manx::features {
namespace {

Status CheckHistory(const ViewConfig& view, const AggregateConfig& aggregate, std::span<const Field> fields,
                    const History::Facts& history, Time now) {
  // No dropped event can have had a field that was never stored.
  if (aggregate.field && std::ranges::count(history.fields, fields[*aggregate.field].name, &Field::name) == 0)
    return {};
  const NamedWindow* window = WindowBefore(history.complete_since, view, aggregate, now);
  if (window == nullptr) return {};
  return Fail(ErrorCode::kConflict,
              "the feature {} would have to be rebuilt from events that retention has dropped; set `since: {}` or "
              "later on it, or leave it as it was and give new windows an entry of their own",
              Quote(view.name + ":" + window->feature),
              FormatTime(std::chrono::ceil<std::chrono::seconds>(history.complete_since)));
}

}  // namespace

Result<ViewOrder> OrderView(std::shared_ptr<const Plan> plan, const events::StreamConfig& stream,
                            std::span<const StoredTable> tables, bool tables_are_open, const History::Facts& history,
                            Time now) {
  const Layout layout = Layout::Of(*plan);
  ViewOrder order{std::move(plan)};
  const ViewConfig& view = order.plan->view;

  std::vector<std::optional<std::size_t>> sources(layout.aggregates.size());
  const auto kept = [](const auto& list) {
    return std::ranges::count_if(list, [](const auto& each) { return each.has_value(); });
  };
  for (const StoredTable& table : tables) {
    if (!tables_are_open && table.layout == layout) return ViewOrder{order.plan, table, true};
    if (auto offered = layout.SourcesIn(table.layout); kept(offered) > kept(sources)) {
      sources = std::move(offered);
      order.source = table;
    }
  }
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!sources[i]) MANX_TRY(CheckHistory(view, view.aggregates[i], stream.fields, history, now));
  }
  return order;
}

}  // namespace manx::features
