#include "search/analysis/setting.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>

#include "base/number.h"
#include "base/text.h"
#include "search/fault.h"

namespace manx::search {
namespace {

// Objects nest 20 deep in a mapping, which takes two levels for each.
constexpr std::size_t kNestingMax = 128;

Result<Setting> Convert(simdjson::dom::element value) {
  Setting setting;
  if (value.is_object()) {
    std::vector<std::string_view> keys;
    const simdjson::dom::object members = value.get_object().value_unsafe();
    for (const auto member : members) {
      MANX_ASSIGN(Setting child, Convert(member.value));
      child.key = member.key;
      setting.children.push_back(std::move(child));
      keys.push_back(member.key);
    }
    std::ranges::sort(keys);
    if (const auto twice = std::ranges::adjacent_find(keys); twice != keys.end()) {
      return Refuse(kJsonParse, "Duplicate field {}", Quote(*twice));
    }
  } else if (value.is_array()) {
    setting.kind = Setting::Kind::kList;
    const simdjson::dom::array items = value.get_array().value_unsafe();
    for (const auto item : items) {
      MANX_ASSIGN(Setting child, Convert(item));
      setting.children.push_back(std::move(child));
    }
  } else if (value.is_string()) {
    setting.kind = Setting::Kind::kString;
    setting.text = value.get_string().value_unsafe();
  } else {
    setting.kind = value.is_null() ? Setting::Kind::kNull : Setting::Kind::kLiteral;
    setting.text = simdjson::minify(value);
  }
  return setting;
}

}  // namespace

Result<Setting> Setting::Parse(std::string_view json) {
  if (Trim(json).empty()) return Setting{};
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  auto error = parser.allocate(json.size(), kNestingMax);
  if (!error) error = parser.parse(json.data(), json.size()).get(root);
  if (error) return Refuse(kJsonParse, "invalid JSON: {}", simdjson::error_message(error));
  return Convert(root);
}

Setting Setting::String(std::string_view key, std::string_view text) {
  return {Kind::kString, std::string(key), std::string(text), {}};
}

const Setting* Setting::Find(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &Setting::key);
  return found == children.end() ? nullptr : &*found;
}

Status Setting::AllowOnly(std::initializer_list<std::string_view> names) const {
  if (!is_object()) return InvalidArgument("expected an object");
  for (const Setting& child : children) {
    if (std::ranges::find(names, child.key) == names.end()) {
      return InvalidArgument("parameter [{}] is not supported; the parameters are [{}]", child.key,
                             fmt::join(names, ", "));
    }
  }
  return {};
}

Result<std::string> Setting::Text(std::string_view name, std::string_view otherwise) const {
  const Setting* child = Find(name);
  if (child == nullptr) return std::string(otherwise);
  if (!child->is_scalar()) return InvalidArgument("[{}] must be a string", name);
  return child->text;
}

Result<bool> Setting::Flag(std::string_view name, bool otherwise) const {
  const Setting* child = Find(name);
  if (child == nullptr) return otherwise;
  if (child->text != "true" && child->text != "false") return InvalidArgument("[{}] must be true or false", name);
  return child->text == "true";
}

Result<std::uint32_t> Setting::Count(std::string_view name, std::uint32_t otherwise, std::uint32_t least,
                                     std::uint32_t most) const {
  const Setting* child = Find(name);
  if (child == nullptr) return otherwise;
  const auto count = ParseNumber<std::uint32_t>(child->text);
  if (!count || *count < least || *count > most) {
    return InvalidArgument("[{}] must be a whole number from {} to {}", name, least, most);
  }
  return *count;
}

Result<std::vector<std::string>> Setting::Texts(std::string_view name) const {
  std::vector<std::string> texts;
  const Setting* child = Find(name);
  if (child == nullptr) return texts;
  if (child->is_scalar()) return std::vector{child->text};
  if (child->kind != Kind::kList || !std::ranges::all_of(child->children, &Setting::is_scalar)) {
    return InvalidArgument("[{}] must be a string or a list of strings", name);
  }
  for (const Setting& item : child->children) texts.push_back(item.text);
  return texts;
}

void Setting::Write(JsonWriter& out) const {
  if (kind == Kind::kString) {
    out.String(text);
  } else if (kind == Kind::kList) {
    out.BeginArray();
    for (const Setting& child : children) child.Write(out);
    out.EndArray();
  } else if (kind == Kind::kObject) {
    out.BeginObject();
    for (const Setting& child : children) child.Write(out.Key(child.key));
    out.EndObject();
  } else {
    out.Raw(text);
  }
}

std::string Setting::ToJson() const {
  Buffer json;
  JsonWriter out(json);
  Write(out);
  return std::string(json.view());
}

}  // namespace manx::search
