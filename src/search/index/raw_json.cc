#include "search/index/raw_json.h"

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "base/json_reader.h"
#include "base/text.h"

namespace manx::search {
namespace {

std::size_t StringEnd(std::string_view text, std::size_t start) {
  // Documents are mostly long strings, so it jumps from quote to quote. One after an even run of backslashes closes.
  for (std::size_t at = text.find('"', start + 1); at != std::string_view::npos; at = text.find('"', at + 1)) {
    if ((at - text.find_last_not_of('\\', at - 1)) % 2 == 1) return at + 1;
  }
  return text.size();
}

std::string_view TakeValue(std::string_view& rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n,:"), rest.size()));
  const std::string_view value = rest.substr(0, RawValueBytes(rest));
  rest.remove_prefix(value.size());
  return value;
}

std::unordered_map<std::string, std::size_t> PlacesByKey(const std::vector<RawMember>& members) {
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < members.size(); ++i) places.emplace(Unquote(members[i].key), i);
  return places;
}

bool SameFraction(std::string_view a, std::string_view b) {
  const auto read = [](std::string_view text, double& value) {
    return text.find_first_of(".eE") != std::string_view::npos &&
           std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc();
  };
  double first = 0;
  double second = 0;
  return read(a, first) && read(b, second) && first == second;
}

}  // namespace

std::size_t RawValueBytes(std::string_view text) {
  if (text.empty()) return 0;
  if (text[0] == '"') return StringEnd(text, 0);
  if (text[0] != '{' && text[0] != '[') return std::min(text.find_first_of(" \t\r\n,]}"), text.size());
  std::size_t at = 1;
  for (std::size_t depth = 1; depth > 0 && at < text.size();) {
    const char character = text[at];
    at = character == '"' ? StringEnd(text, at) : at + 1;
    if (character == '{' || character == '[') ++depth;
    if (character == '}' || character == ']') --depth;
  }
  return at;
}

std::vector<RawMember> RawMembers(std::string_view container) {
  std::string_view rest = Trim(container);
  const bool is_object = rest.starts_with('{');
  rest.remove_prefix(std::min<std::size_t>(1, rest.size()));
  std::vector<RawMember> members;
  for (std::string_view first = TakeValue(rest); !first.empty(); first = TakeValue(rest)) {
    members.push_back(is_object ? RawMember{first, TakeValue(rest)} : RawMember{{}, first});
  }
  return members;
}

std::string Unquote(std::string_view string) {
  if (string.find('\\') == std::string_view::npos) return std::string(string.substr(1, string.size() - 2));
  simdjson::dom::parser parser;
  std::string_view content;
  const bool read = parser.parse(string.data(), string.size()).get(content) == simdjson::SUCCESS;
  return std::string(read ? content : string);
}

bool SameJson(std::string_view a, std::string_view b) {
  if (a == b) return true;
  if (a[0] != '"' && a[0] != '{' && a[0] != '[') return SameFraction(a, b);
  if (a[0] != b[0]) return false;
  if (a[0] == '"') return Unquote(a) == Unquote(b);
  const std::vector<RawMember> first = RawMembers(a);
  const std::vector<RawMember> second = RawMembers(b);
  if (first.size() != second.size()) return false;
  if (a[0] == '[') return std::ranges::equal(first, second, SameJson, &RawMember::value, &RawMember::value);
  const auto places = PlacesByKey(second);
  return std::ranges::all_of(first, [&](const RawMember& member) {
    const auto place = places.find(Unquote(member.key));
    return place != places.end() && SameJson(member.value, second[place->second].value);
  });
}

bool MergeObjects(std::string_view base, std::string_view changes, Buffer& out) {
  const std::vector<RawMember> changed = RawMembers(changes);
  const auto places = PlacesByKey(changed);
  std::vector<bool> merged(changed.size());
  bool differs = false;
  bool first = true;
  const auto write_key = [&](std::string_view key) {
    if (!std::exchange(first, false)) out.Append(',');
    out.Append(key);
    out.Append(':');
  };
  out.Append('{');
  for (const RawMember& member : RawMembers(base)) {
    write_key(member.key);
    const auto place = places.find(Unquote(member.key));
    if (place == places.end()) {
      out.Append(member.value);
      continue;
    }
    merged[place->second] = true;
    const std::string_view value = changed[place->second].value;
    if (value[0] == '{' && member.value[0] == '{') {
      differs |= MergeObjects(member.value, value, out);
    } else {
      differs |= !SameJson(member.value, value);
      out.Append(value);
    }
  }
  for (std::size_t i = 0; i < changed.size(); ++i) {
    if (merged[i]) continue;
    write_key(changed[i].key);
    out.Append(changed[i].value);
    differs = true;
  }
  out.Append('}');
  return differs;
}

}  // namespace manx::search
