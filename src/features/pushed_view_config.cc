#include "features/pushed_view_config.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <string>

#include "base/text.h"

namespace manx::features {
namespace {

constexpr std::string_view kStreamPrefix = "push.";
constexpr std::size_t kNameBytesMax = 128;  // It names a folder.

Result<ValueType> ParseValueType(const ConfigNode& node) {
  using enum ValueType;
  MANX_ASSIGN(const std::string name, node.Text());
  for (const ValueType item : std::array{kInt, kFloat, kString, kBool}) {
    if (name == TypeName(item)) return item;
    if (name == TypeName(ListOf(item))) return ListOf(item);
  }
  return node.Invalid("{} is not a type; use int, float, string, bool, or a list of one such as \"list<string>\"",
                      Quote(name));
}

Result<Field> ParseColumn(const ConfigNode& node) {
  if (node.key() == kPushTimeColumn) return node.Invalid("every row has this column for its time; do not list it");
  MANX_ASSIGN(const ValueType type, ParseValueType(node));
  return Field{node.key(), type};
}

Result<std::vector<Field>> ParseTypedKey(const ConfigNode& key) {
  if (!key.is_map()) return key.Invalid("give each part of the key with its type, such as {{userId: int}}");
  MANX_ASSIGN(const auto entries, key.Entries());
  if (entries.empty() || entries.size() > kKeyPartsMax) return key.Invalid("a key has 1 to {} parts", kKeyPartsMax);
  std::vector<Field> parts;
  for (const ConfigNode& entry : entries) {
    if (entry.key().empty()) return entry.Invalid("a part of a key needs a name");
    MANX_ASSIGN(const Field part, ParseColumn(entry));
    if (part.type != ValueType::kInt && part.type != ValueType::kString) {
      return entry.Invalid("a key is made of ints and strings, and {} is a {}", Quote(part.name), TypeName(part.type));
    }
    parts.push_back(part);
  }
  return parts;
}

Status ParseValues(const ConfigNode& values, ViewConfig& view, events::StreamConfig& stream) {
  MANX_ASSIGN(const auto entries, values.Entries());
  if (entries.empty()) return values.Invalid("list at least one value with its type, such as {{age: int}}");
  if (entries.size() > kFeaturesPerViewMax) return values.Invalid("a view has at most {} values", kFeaturesPerViewMax);
  for (const ConfigNode& entry : entries) {
    MANX_TRY(CheckName(entry));
    MANX_ASSIGN(const Field value, ParseColumn(entry));
    if (std::ranges::count(view.key, value.name, &Field::name) > 0) {
      return entry.Invalid("{} is a part of the key already", Quote(value.name));
    }
    view.aggregates.push_back({.name = value.name,
                               .aggregation = Aggregation::kLatest,
                               .field = stream.fields.size(),
                               .field_type = value.type,
                               .windows = {{value.name, Window()}},
                               .definition = "latest of " + Describe(value)});
    stream.fields.push_back(value);
  }
  return {};
}

}  // namespace

bool IsPushStream(std::string_view name) { return name.starts_with(kStreamPrefix); }

bool DeclaresPushedView(const ConfigNode& node) {
  return node["values"].present() || (node["key"].is_map() && !node["stream"].present());
}

Result<ViewConfig> ParsePushedView(const ConfigNode& node, events::StreamConfig& stream) {
  if (node["stream"].present() || node["features"].present()) {
    return node.Invalid("a view either aggregates ('stream' and 'features') or is pushed to ('values'), not both");
  }
  MANX_TRY(node.AllowKeys({"key", "values", "ttl", "push_source", "retention"}));
  if (node.key().size() > kNameBytesMax) return node.Invalid("the name has at most {} letters", kNameBytesMax);
  ViewConfig view{.name = node.key(), .stream = std::string(kStreamPrefix) + node.key(), .push_source = node.key()};
  MANX_ASSIGN(view.key, ParseTypedKey(node["key"]));
  view.key_fields.resize(view.key.size());
  std::iota(view.key_fields.begin(), view.key_fields.end(), std::size_t{0});
  stream = {.name = view.stream,
            .time_field = std::string(kPushTimeColumn),
            .fields = view.key,
            .key_fields = view.key_fields};
  MANX_TRY(ParseValues(node["values"], view, stream));
  MANX_ASSIGN(stream.retention, events::ParseRetention(node["retention"]));
  if (const ConfigNode ttl = node["ttl"]; ttl.present()) {
    MANX_ASSIGN(view.ttl, ttl.Span());
    if (view.ttl <= Duration::zero())
      return ttl.Invalid("must be longer than zero; leave it out to serve rows for ever");
  }
  if (const ConfigNode source = node["push_source"]; source.present()) {
    MANX_ASSIGN(view.push_source, source.Text());
    if (view.push_source.empty()) return source.Invalid("give a name, or leave the key out to use the view's");
  }
  return view;
}

}  // namespace manx::features
