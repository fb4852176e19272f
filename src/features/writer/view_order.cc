#include "features/writer/view_order.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "events/batch_codec.h"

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

const NamedWindow* WindowBefore(Time since, const ViewConfig& view, const AggregateConfig& aggregate, Time now) {
  for (const NamedWindow& named : aggregate.windows) {
    Time start = named.window.is_all() ? Time::min() : Time(std::chrono::minutes(named.window.Start(now)));
    if (view.ttl) start = now - *view.ttl;
    if (std::max(start, aggregate.since) < since) return &named;
  }
  return nullptr;
}

Status CheckTypes(const ViewConfig& view, std::span<const Field> fields, std::span<const Field> stored_fields) {
  const std::vector<bool> read = FieldsRead(view, fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    for (const Field& stored : stored_fields) {
      if (read[i] && stored.name == fields[i].name) MANX_TRY(events::CheckWidening(stored.type, fields[i]));
    }
  }
  return {};
}

Status CheckKey(const ViewConfig& view, std::span<const Field> stored_fields) {
  for (const Field& part : view.key) {
    if (std::ranges::count(stored_fields, part.name, &Field::name) > 0) continue;
    return Fail(ErrorCode::kConflict,
                "nothing that is stored has {}, so with it in its key the view {} would be empty; to start afresh, "
                "give the view a new name",
                Quote(part.name), Quote(view.name));
  }
  return {};
}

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

std::vector<bool> FieldsRead(const ViewConfig& view, std::size_t field_count) {
  std::vector<bool> read(field_count);
  for (const std::size_t field : view.key_fields) read[field] = true;
  for (const AggregateConfig& aggregate : view.aggregates) {
    if (aggregate.field) read[*aggregate.field] = true;
    if (!aggregate.where) continue;
    for (const std::size_t field : aggregate.where->fields_read()) read[field] = true;
  }
  return read;
}

std::vector<std::string> KeyNames(const ViewConfig& view) {
  std::vector<std::string> names;
  names.reserve(view.key.size());
  for (const Field& part : view.key) names.push_back(part.name);
  return names;
}

}  // namespace manx::features
