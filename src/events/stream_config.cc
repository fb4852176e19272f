#include "events/stream_config.h"

#include <algorithm>

#include "base/names.h"
#include "base/text.h"

namespace manx::events {
namespace {

constexpr std::size_t kStreamNameBytesMax = 128;
constexpr std::size_t kFieldsMax = 4096;

template <typename T, std::size_t kCount>
Result<T> ParseChoice(const ConfigNode& node, const std::array<Choice<T>, kCount>& choices) {
  if (!node.present()) return choices.front().value;
  MANX_ASSIGN(const std::string text, node.Text());
  std::string names;
  for (const auto& [name, value] : choices) {
    if (EqualsIgnoringCase(name, text)) return value;
    names.append(names.empty() ? "" : ", ").append(name);
  }
  return node.Invalid("{} is not one of {}", Quote(text), names);
}

Result<std::vector<Field>> ParseFields(const ConfigNode& node) {
  MANX_ASSIGN(const auto entries, node.Entries());
  if (entries.size() > kFieldsMax) return node.Invalid("a stream has at most {} fields", kFieldsMax);
  std::vector<Field> fields;
  for (const ConfigNode& entry : entries) {
    if (entry.key().empty()) return entry.Invalid("a field needs a name");
    MANX_ASSIGN(const std::string type_name, entry.Text());
    const auto type = TypeNamed(type_name);
    if (!type) return entry.Invalid("{} is not a type; use int, float, string or bool", Quote(type_name));
    fields.push_back({entry.key(), *type});
  }
  return fields;
}

// The name under `time` or `id`, which `fields` may list too, but only with a type that can hold it.
Result<std::string> ParseRole(const ConfigNode& node, const std::vector<Field>& fields,
                              std::initializer_list<ValueType> unfit) {
  if (!node.present()) return std::string();
  MANX_ASSIGN(std::string name, node.Text());
  if (name.empty()) return node.Invalid("name a field, or leave the key out");
  const auto listed = std::ranges::find(fields, name, &Field::name);
  if (listed != fields.end() && std::ranges::find(unfit, listed->type) != unfit.end()) {
    return node.Invalid("{} is a {} in `fields`; make it an int or a string", Quote(name), TypeName(listed->type));
  }
  return name;
}

Result<TimeRules> ParseTimeRules(const ConfigNode& stream) {
  TimeRules rules;
  if (const ConfigNode node = stream["time_zone"]; node.present()) {
    MANX_ASSIGN(const std::string name, node.Text());
    const auto zone = TimeZone::Named(name);
    if (!zone) return node.Invalid("{}", zone.error().message);
    rules.zone = *zone;
  }
  MANX_ASSIGN(rules.date_order, ParseChoice(stream["date_order"], kDateOrders));
  MANX_ASSIGN(rules.unit, ParseChoice(stream["time_unit"], kTimeUnits));
  MANX_ASSIGN(rules.dst, ParseChoice(stream["dst"], kDstChoices));
  return rules;
}

Result<StreamConfig> ParseStream(const ConfigNode& node) {
  if (const Status named = CheckStreamName(node.key()); !named) return node.Invalid("{}", named.error().message);
  MANX_TRY(node.AllowKeys({"fields", "time", "time_zone", "id", "id_window", "retention", "date_order", "time_unit",
                           "dst", "decimal", "null_values"}));
  StreamConfig stream;
  stream.name = node.key();
  MANX_ASSIGN(stream.fields, ParseFields(node["fields"]));
  MANX_ASSIGN(stream.time_field, ParseRole(node["time"], stream.fields, {ValueType::kBool}));
  MANX_ASSIGN(stream.id_field, ParseRole(node["id"], stream.fields, {ValueType::kBool, ValueType::kFloat}));
  if (!stream.id_field.empty() && stream.id_field == stream.time_field) {
    return node["id"].Invalid("one field cannot be both the time and the id");
  }
  if (const ConfigNode window = node["id_window"]; window.present()) {
    MANX_ASSIGN(stream.id_window, window.Span());
    if (stream.id_window <= Duration::zero()) return window.Invalid("must be longer than zero");
  }
  MANX_ASSIGN(stream.retention, ParseRetention(node["retention"]));
  MANX_ASSIGN(stream.time_rules, ParseTimeRules(node));
  MANX_ASSIGN(stream.decimal, ParseChoice(node["decimal"], kDecimalMarks));
  MANX_ASSIGN(const auto null_values, node["null_values"].Items());
  for (const ConfigNode& item : null_values) {
    if (!item.present()) return item.Invalid("YAML reads this item as no value; put it in quotes");
    MANX_ASSIGN(stream.null_values.emplace_back(), item.Text());
  }
  return stream;
}

}  // namespace

Status CheckStreamName(std::string_view name) {
  if (IsWordOf(name, "_-") && name.size() <= kStreamNameBytesMax) return {};
  return InvalidArgument("a stream's name is up to {} letters, digits, '_' and '-'", kStreamNameBytesMax);
}

Result<std::optional<Duration>> ParseRetention(const ConfigNode& node) {
  if (!node.present()) return std::nullopt;
  MANX_ASSIGN(const Duration retention, node.Span());
  if (retention < std::chrono::minutes(1))
    return node.Invalid("must be a minute or more; leave it out to keep events for ever");
  return retention;
}

Result<std::vector<StreamConfig>> ParseStreams(const ConfigNode& streams) {
  MANX_ASSIGN(const auto entries, streams.Entries());
  std::vector<StreamConfig> parsed;
  for (const ConfigNode& entry : entries) {
    MANX_ASSIGN(parsed.emplace_back(), ParseStream(entry));
  }
  return parsed;
}

}  // namespace manx::events
