#include "search/copy/raw_value.h"

#include "base/json_writer.h"
#include "base/number.h"
#include "base/text.h"
#include "search/index/raw_json.h"

namespace manx::search::copy {

RawValue::RawValue(std::string_view json) : json_(Trim(json)) {}

RawValue RawValue::operator[](std::string_view key) const {
  if (!is_object()) return {};
  for (const RawMember& member : RawMembers(json_)) {
    if (RawValue(member.key).Text() == key) return RawValue(member.value);
  }
  return {};
}

std::vector<std::pair<std::string, RawValue>> RawValue::Members() const {
  std::vector<std::pair<std::string, RawValue>> members;
  if (!is_object()) return members;
  for (const RawMember& member : RawMembers(json_)) members.emplace_back(RawValue(member.key).Text(), member.value);
  return members;
}

std::vector<RawValue> RawValue::Items() const {
  std::vector<RawValue> items;
  if (!json_.starts_with('[')) return items;
  for (const RawMember& item : RawMembers(json_)) items.emplace_back(item.value);
  return items;
}

std::string RawValue::Text() const { return json_.size() > 1 && json_[0] == '"' ? Unquote(json_) : std::string(json_); }

std::optional<std::uint64_t> RawValue::Count() const { return ParseNumber<std::uint64_t>(Text()); }

std::string RawValue::With(std::string_view key, std::string_view value) const {
  Buffer text;
  JsonWriter out(text);
  out.BeginObject();
  for (const auto& [name, member] : Members()) {
    const std::string_view kept = name == key ? std::exchange(value, {}) : member.json();
    if (!kept.empty()) out.Key(name).Raw(kept);
  }
  if (!value.empty()) out.Key(key).Raw(value);
  out.EndObject();
  return std::string(text.view());
}

std::string JsonString(std::string_view text) {
  Buffer json;
  JsonWriter(json).String(text);
  return std::string(json.view());
}

}  // namespace manx::search::copy
