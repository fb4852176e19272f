#include "search/dsl/reading.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "base/number.h"
#include "search/mapping/calendar.h"
#include "search/mapping/values.h"

namespace manx::search::dsl {
namespace {

Result<std::uint32_t> AsCount(double number, std::string_view name) {
  if (number < 0) return Refuse(kIllegalArgument, "[{}] parameter cannot be negative, found [{}]", name, number);
  if (number > std::numeric_limits<std::int32_t>::max()) {
    return Refuse(kIllegalArgument, "[{}] is too large, found [{}]", name, number);
  }
  return static_cast<std::uint32_t>(number);
}

}  // namespace

Result<JsonObject> ObjectOf(Json value, std::string_view name) {
  JsonObject object;
  if (value.get(object) != simdjson::SUCCESS) return Refuse(kParsing, "[{:.100}] must be an object", name);
  if (object.size() < 2) return object;
  thread_local std::vector<std::string_view> keys;
  keys.clear();
  for (const JsonMember member : object) keys.push_back(member.key);
  std::ranges::sort(keys);
  const auto twice = std::ranges::adjacent_find(keys);
  if (twice != keys.end()) return Refuse(kJsonParse, "Duplicate field '{:.100}'", *twice);
  if (keys.size() > 1024) keys = std::vector<std::string_view>();
  return object;
}

Result<JsonMember> OnlyMemberOf(Json value, std::string_view name) {
  MANX_ASSIGN(const JsonObject object, ObjectOf(value, name));
  if (object.size() == 0) return Refuse(kParsing, "[{}] must not be empty", name);
  auto member = object.begin();
  const JsonMember first = *member;
  if (++member == object.end()) return first;
  return Refuse(kParsing, "[{}] takes one key, but has [{:.100}] and [{:.100}]", name, first.key, member.key());
}

Result<std::string> TextOf(Json value, std::string_view name) {
  if (auto text = ScalarText(value)) return std::move(*text);
  return Refuse(kParsing, "[{:.100}] must be a string, a number or a boolean", name);
}

Result<std::vector<std::string>> TextsOf(Json value, std::string_view name) {
  // Callers with a lower limit check the result. This one keeps the copy small.
  constexpr std::size_t kTextsMax = 65'536;
  std::vector<std::string> texts;
  MANX_TRY(ForEachItem(value, [&](Json item) -> Status {
    if (texts.size() == kTextsMax) return Refuse(kIllegalArgument, "[{}] lists more than {} values", name, kTextsMax);
    MANX_ASSIGN(texts.emplace_back(), TextOf(item, name));
    return {};
  }));
  return texts;
}

Result<bool> BoolOf(Json value, std::string_view name) {
  const auto text = ScalarText(value);
  if (text != "true" && text != "false") return Refuse(kParsing, "[{}] must be true or false", name);
  return text == "true";
}

Result<double> NumberOf(Json value, std::string_view name) {
  if (value.is_number()) return value.get_double().value_unsafe();
  if (value.is_string()) {
    if (const auto number = ReadNumber(value.get_string().value_unsafe())) return *number;
  }
  return Refuse(kParsing, "[{}] must be a number", name);
}

Result<std::uint32_t> CountOf(Json value, std::string_view name) {
  MANX_ASSIGN(const double number, NumberOf(value, name));
  return AsCount(number, name);
}

std::optional<std::int64_t> ReadInteger(std::string_view text) { return ParseNumber<std::int64_t>(text); }

std::optional<double> ReadNumber(std::string_view text) {
  const auto number = ParseNumber<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

Result<std::uint32_t> ReadCount(std::string_view text, std::string_view name) {
  const auto number = ReadInteger(text);
  if (!number) return Refuse(kIllegalArgument, "[{}] must be a whole number, found [{:.100}]", name, text);
  return AsCount(static_cast<double>(*number), name);
}

Result<std::int64_t> ReadMillis(std::string_view text, std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, std::int64_t>, 5> kUnits{
      {{"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}, {"d", kDayMillis}}};
  for (const auto& [unit, millis] : kUnits) {
    if (!text.ends_with(unit)) continue;
    const auto count = ParseNumber<std::int32_t>(text.substr(0, text.size() - unit.size()));
    if (count && *count >= 0) return *count * millis;
  }
  return Refuse(kIllegalArgument, "[{}] must be a whole number and one of ms, s, m, h and d, found [{:.100}]", name,
                text);
}

Failure Unsupported(std::string_view name, std::string_view key) {
  return Refuse(kParsing, "[{}] does not support [{:.100}]", name, key);
}

Failure Lacks(std::string_view name, std::string_view key) { return Refuse(kParsing, "[{}] requires [{}]", name, key); }

}  // namespace manx::search::dsl
