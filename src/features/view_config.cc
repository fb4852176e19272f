#include "features/view_config.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/names.h"
#include "base/text.h"
#include "features/pushed_view_config.h"

namespace manx::features {
namespace {

using events::StreamConfig;

// In the order of Aggregation.
const std::array<std::string, 11> kAggregationNames{"count", "sum",      "avg",      "min",    "max",        "stddev",
                                                    "last",  "distinct", "quantile", "last_n", "decayed_sum"};
// Rankers and feeds read other things under these names.
constexpr std::array<std::string_view, 4> kReservedViewNames{"context", "candidate", "doc", "search"};

// The position of the item whose name the node holds.
template <typename Items>
Result<std::size_t> FindNamed(const ConfigNode& node, const Items& items, std::string_view what) {
  MANX_ASSIGN(const std::string name, node.Text());
  std::vector<std::string> names;
  for (const auto& item : items) {
    if (item.name == name) return names.size();
    names.push_back(item.name);
  }
  return node.Invalid("there is no {} {}{}", what, Quote(name), Suggest(name, names));
}

// A single value counts as a list of one.
Result<std::vector<ConfigNode>> OneOrMore(const ConfigNode& node) {
  std::vector<ConfigNode> items = node.OneOrMore();
  if (items.empty()) return node.Invalid("the list is empty");
  return items;
}

Result<Window> ParseWindow(const ConfigNode& node, const ConfigNode& hop_node) {
  MANX_ASSIGN(const std::string text, node.Text());
  if (text == "all") return Window();
  MANX_ASSIGN(const Duration span, node.Span());
  const auto length = std::chrono::floor<std::chrono::seconds>(span);
  if (length != span || length.count() == 0)
    return node.Invalid("a window is 'all' or a whole number of seconds above 0");
  if (!hop_node.present()) return Window(length);
  MANX_ASSIGN(const Duration hop_span, hop_node.Span());
  const auto hop = std::chrono::floor<std::chrono::minutes>(hop_span);
  if (hop != hop_span || hop.count() == 0 || hop > std::chrono::days(366)) {
    return hop_node.Invalid("a hop is a whole number of minutes, from 1m to 366d");
  }
  return Window(length, hop);
}

// With no `windows`, the one feature has the entry's own name and covers all time.
Result<std::vector<NamedWindow>> ParseWindows(const ConfigNode& entry) {
  if (!entry["windows"].present()) return std::vector{NamedWindow{entry.key(), Window()}};
  MANX_ASSIGN(const auto items, OneOrMore(entry["windows"]));
  std::vector<NamedWindow> windows;
  for (const ConfigNode& item : items) {
    MANX_ASSIGN(const Window window, ParseWindow(item, entry["hop"]));
    windows.push_back({fmt::format("{}_{}", entry.key(), *item.Text()), window});
  }
  return windows;
}

Status ParseInput(const ConfigNode& entry, const StreamConfig& stream, AggregateConfig& aggregate) {
  using enum Aggregation;
  const std::string& aggregation = kAggregationNames[static_cast<std::size_t>(aggregate.aggregation)];
  if (!entry["of"].present()) {
    if (aggregate.aggregation == kCount || aggregate.aggregation == kDecayedSum) return {};
    return entry.Invalid("'{}' needs 'of', the field to aggregate", aggregation);
  }
  MANX_ASSIGN(const std::size_t position, FindNamed(entry["of"], stream.fields, "field"));
  const Field& field = stream.fields[position];
  constexpr std::array kTakeStrings{kCount, kLast, kDistinct, kLastN};
  if (field.type == ValueType::kString && std::ranges::count(kTakeStrings, aggregate.aggregation) == 0) {
    return entry["of"].Invalid("'{}' needs a number, and {} is a string", aggregation, Quote(field.name));
  }
  aggregate.field = position;
  aggregate.field_type = field.type;
  aggregate.definition += " of " + Describe(field);
  return {};
}

Status ParseParameter(const ConfigNode& entry, AggregateConfig& aggregate) {
  using enum Aggregation;
  for (const auto& [key, owner] : {std::pair("q", kQuantile), {"n", kLastN}, {"half_life", kDecayedSum}}) {
    if (!entry[key].present() || owner == aggregate.aggregation) continue;
    return entry[key].Invalid("only '{}' takes '{}'", kAggregationNames[static_cast<std::size_t>(owner)], key);
  }
  if (aggregate.aggregation == kQuantile) {
    MANX_ASSIGN(aggregate.q, entry["q"].Number());
    if (aggregate.q < 0 || aggregate.q > 1) return entry["q"].Invalid("must be from 0 to 1; the median is 0.5");
    aggregate.definition += fmt::format(" q {}", aggregate.q);
  } else if (aggregate.aggregation == kLastN) {
    MANX_ASSIGN(aggregate.n, entry["n"].Int(1, kLastNMax));
    aggregate.definition += fmt::format(" n {}", aggregate.n);
  } else if (aggregate.aggregation == kDecayedSum) {
    MANX_ASSIGN(aggregate.half_life, entry["half_life"].Span());
    if (aggregate.half_life < std::chrono::seconds(1)) return entry["half_life"].Invalid("must be a second or more");
    aggregate.definition += fmt::format(" half_life {}", aggregate.half_life.count());
  }
  return {};
}

Status ParseSince(const ConfigNode& since, const StreamConfig& stream, AggregateConfig& aggregate) {
  if (!since.present()) return {};
  MANX_ASSIGN(const std::string text, since.Text());
  const auto time = ParseTime(text, {.zone = stream.time_rules.zone});
  if (!time) return since.Invalid("{}", time.error().message);
  aggregate.since = *time;
  aggregate.definition += fmt::format(" since {}", Micros(*time));
  return {};
}

Status ParseWhere(const ConfigNode& where, const StreamConfig& stream, AggregateConfig& aggregate) {
  if (!where.present()) return {};
  MANX_ASSIGN(aggregate.where_text, where.Text());
  auto filter = expr::Filter::Compile(aggregate.where_text, stream.fields);
  if (!filter) return where.Invalid("{}", filter.error().message);
  for (const std::size_t field : filter->fields_read())
    aggregate.definition += " with " + Describe(stream.fields[field]);
  aggregate.definition += " where " + aggregate.where_text;
  aggregate.where = std::move(*filter);
  return {};
}

Result<AggregateConfig> ParseAggregate(const ConfigNode& entry, const StreamConfig& stream) {
  MANX_TRY(CheckName(entry));
  MANX_TRY(entry.AllowKeys({"agg", "of", "where", "windows", "hop", "since", "q", "n", "half_life"}));
  MANX_ASSIGN(const std::string name, entry["agg"].Text());
  const auto* found = std::ranges::find(kAggregationNames, name);
  if (found == kAggregationNames.end()) {
    return entry["agg"].Invalid("there is no aggregation {}{}", Quote(name), Suggest(name, kAggregationNames));
  }
  AggregateConfig aggregate{.name = entry.key(),
                            .aggregation = static_cast<Aggregation>(found - kAggregationNames.begin()),
                            .definition = name};
  MANX_TRY(ParseInput(entry, stream, aggregate));
  MANX_TRY(ParseParameter(entry, aggregate));
  MANX_TRY(ParseSince(entry["since"], stream, aggregate));
  MANX_TRY(ParseWhere(entry["where"], stream, aggregate));
  MANX_ASSIGN(aggregate.windows, ParseWindows(entry));
  return aggregate;
}

Status ParseKey(const ConfigNode& key, const StreamConfig& stream, ViewConfig& view) {
  MANX_ASSIGN(const auto parts, OneOrMore(key));
  if (parts.size() > kKeyPartsMax) return key.Invalid("a key has at most {} parts", kKeyPartsMax);
  for (const ConfigNode& part : parts) {
    MANX_ASSIGN(const std::size_t position, FindNamed(part, stream.fields, "field"));
    const Field& field = stream.fields[position];
    if (field.type != ValueType::kInt && field.type != ValueType::kString) {
      return part.Invalid("a key is made of ints and strings, and {} is a {}", Quote(field.name), TypeName(field.type));
    }
    if (std::ranges::count(view.key, field) > 0) return part.Invalid("{} is in the key twice", Quote(field.name));
    view.key.push_back(field);
    view.key_fields.push_back(position);
  }
  return {};
}

Result<ViewConfig> ParseView(const ConfigNode& node, std::span<const StreamConfig> streams) {
  if (node["ttl"].present()) return node["ttl"].Invalid("only a view with 'values' has a ttl; aggregates have windows");
  MANX_TRY(node.AllowKeys({"stream", "key", "features"}));
  MANX_ASSIGN(const std::size_t stream_position, FindNamed(node["stream"], streams, "stream"));
  const StreamConfig& stream = streams[stream_position];
  ViewConfig view{.name = node.key(), .stream = stream.name};
  MANX_TRY(ParseKey(node["key"], stream, view));

  MANX_ASSIGN(const auto entries, node["features"].Entries());
  if (entries.empty()) return node.Invalid("a view needs at least one entry under 'features'");
  std::set<std::string> names;
  for (const ConfigNode& entry : entries) {
    MANX_ASSIGN(AggregateConfig aggregate, ParseAggregate(entry, stream));
    for (const NamedWindow& window : aggregate.windows) {
      if (!names.insert(window.feature).second)
        return entry.Invalid("two features would be named {}", Quote(window.feature));
    }
    if (names.size() > kFeaturesPerViewMax) return entry.Invalid("a view has at most {} features", kFeaturesPerViewMax);
    view.aggregates.push_back(std::move(aggregate));
  }
  return view;
}

}  // namespace

std::vector<std::string> KeyNames(const ViewConfig& view) { return NamesOf(view.key); }

std::vector<const Column*> KeyColumnsOf(const ViewConfig& view, const events::Batch& batch) {
  std::vector<const Column*> key;
  key.reserve(view.key_fields.size());
  for (const std::size_t field : view.key_fields) key.push_back(&batch.columns[field]);
  return key;
}

void MarkFieldsRead(const ViewConfig& view, std::vector<bool>& read) {
  for (const std::size_t field : view.key_fields) read[field] = true;
  for (const AggregateConfig& aggregate : view.aggregates) {
    if (aggregate.field) read[*aggregate.field] = true;
    if (!aggregate.where) continue;
    for (const std::size_t field : aggregate.where->fields_read()) read[field] = true;
  }
}

Status CheckName(const ConfigNode& node) {
  if (IsIdentifier(node.key())) return {};
  return node.Invalid("a name is letters, digits and underscores, and does not start with a digit");
}

std::string Describe(const Field& field) {
  return fmt::format("{}:{}:{}", field.name.size(), field.name, TypeName(field.type));
}

Result<std::vector<ViewConfig>> ParseViews(const ConfigNode& views, std::vector<StreamConfig>& streams) {
  MANX_ASSIGN(const auto entries, views.Entries());
  const std::size_t declared = streams.size();
  std::vector<ViewConfig> parsed;
  for (const ConfigNode& entry : entries) {
    MANX_TRY(CheckName(entry));
    if (std::ranges::count(kReservedViewNames, entry.key()) > 0) {
      return entry.Invalid("rankers keep the name {} for themselves; give the view another", Quote(entry.key()));
    }
    MANX_ASSIGN(ViewConfig view, DeclaresPushedView(entry) ? ParsePushedView(entry, streams.emplace_back())
                                                           : ParseView(entry, {streams.data(), declared}));
    parsed.push_back(std::move(view));
  }
  return parsed;
}

}  // namespace manx::features
