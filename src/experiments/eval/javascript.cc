#include "experiments/eval/javascript.h"

#include <unicode/bytestream.h>
#include <unicode/casemap.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <vector>

#include "base/number.h"

namespace manx::experiments {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

std::string_view TrimSpace(std::string_view text) {
  static constexpr auto kSpaces = std::to_array<std::string_view>(
      {" ",      "\t",     "\n",     "\v",     "\f",     "\r",     "\u00A0", "\u1680", "\u2000",
       "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006", "\u2007", "\u2008", "\u2009",
       "\u200A", "\u2028", "\u2029", "\u202F", "\u205F", "\u3000", "\uFEFF"});
  const auto is_plain = [](char byte) { return byte > ' ' && static_cast<std::uint8_t>(byte) < 0x80; };
  while (!text.empty() && !is_plain(text.front())) {
    const auto* space = std::ranges::find_if(kSpaces, [&](std::string_view one) { return text.starts_with(one); });
    if (space == kSpaces.end()) break;
    text.remove_prefix(space->size());
  }
  while (!text.empty() && !is_plain(text.back())) {
    const auto* space = std::ranges::find_if(kSpaces, [&](std::string_view one) { return text.ends_with(one); });
    if (space == kSpaces.end()) break;
    text.remove_suffix(space->size());
  }
  return text;
}

double DigitsToNumber(std::string_view digits, int base) {
  long double number = 0;
  for (const char digit : digits) {
    int value = 0;
    if (std::from_chars(&digit, &digit + 1, value, base).ec != std::errc()) return kNan;
    number = number * base + value;
  }
  return static_cast<double>(number);
}

double TextToNumber(std::string_view text) {
  text = TrimSpace(text);
  if (text.empty()) return 0;
  if (text.size() > 2 && text[0] == '0') {
    if (text[1] == 'x' || text[1] == 'X') return DigitsToNumber(text.substr(2), 16);
    if (text[1] == 'o' || text[1] == 'O') return DigitsToNumber(text.substr(2), 8);
    if (text[1] == 'b' || text[1] == 'B') return DigitsToNumber(text.substr(2), 2);
  }
  const double sign = text[0] == '-' ? -1 : 1;
  if (text[0] == '-' || text[0] == '+') text.remove_prefix(1);
  if (text == "Infinity") return sign * std::numeric_limits<double>::infinity();
  if (text.empty() || (!IsDigit(text[0]) && text[0] != '.')) return kNan;
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (end != text.end()) return kNan;
  if (error == std::errc::result_out_of_range) number = std::strtod(std::string(text).c_str(), nullptr);
  return sign * number;
}

// An object's members as JavaScript lists them: those named by an index first, in numeric order.
std::vector<const Value::Member*> InPropertyOrder(const Value::Object& members) {
  std::vector<const Value::Member*> ordered;
  ordered.reserve(members.size());
  for (const Value::Member& member : members) ordered.push_back(&member);
  std::ranges::stable_sort(ordered, {}, [](const Value::Member* member) {
    return ArrayIndex(member->key).value_or(std::numeric_limits<std::uint32_t>::max());
  });
  return ordered;
}

}  // namespace

bool IsTruthy(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::kNull:
      return false;
    case Value::Kind::kBool:
      return value.boolean();
    case Value::Kind::kNumber:
      return value.number() != 0;
    case Value::Kind::kString:
      return !value.string().empty();
    default:
      return true;
  }
}

std::string NumberToText(double number) {
  std::array<char, 32> bytes{};
  if (std::abs(number) < 0x1p53 && number == std::trunc(number)) {
    return {bytes.data(), std::to_chars(bytes.begin(), bytes.end(), static_cast<std::int64_t>(number)).ptr};
  }
  // The shortest digits that read back the same, as D.DDDe+XX.
  char* end = std::to_chars(bytes.begin(), bytes.end(), std::abs(number), std::chars_format::scientific).ptr;
  char* mark = std::find(bytes.data(), end, 'e');
  std::string digits(bytes.data(), mark);
  std::erase(digits, '.');
  int exponent = 0;
  std::from_chars(mark + (mark[1] == '+' ? 2 : 1), end, exponent);

  const int whole_digits = exponent + 1;
  if (exponent >= 21 || exponent <= -7) {
    if (digits.size() > 1) digits.insert(1, ".");
    digits += fmt::format("e{:+}", exponent);
  } else if (whole_digits <= 0) {
    digits.insert(0, "0." + std::string(static_cast<std::size_t>(-whole_digits), '0'));
  } else if (whole_digits < std::ssize(digits)) {
    digits.insert(static_cast<std::size_t>(whole_digits), ".");
  } else {
    digits.resize(static_cast<std::size_t>(whole_digits), '0');
  }
  return number < 0 ? "-" + digits : digits;
}

std::string ToText(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::kNull:
      return "null";
    case Value::Kind::kBool:
      return value.boolean() ? "true" : "false";
    case Value::Kind::kNumber:
      return NumberToText(value.number());
    case Value::Kind::kString:
      return value.string();
    case Value::Kind::kArray: {
      std::string text;
      for (const Value& item : value.array()) {
        if (&item != value.array().data()) text += ',';
        if (!item.is_null()) text += ToText(item);
      }
      return text;
    }
    default:
      return "[object Object]";
  }
}

std::string_view ToText(const Value& value, std::string& scratch) {
  if (value.is_string()) return value.string();
  scratch = ToText(value);
  return scratch;
}

double ToNumber(const Value& value) {
  if (value.is_number()) return value.number();
  if (value.is_null() || value.is_bool()) return IsTruthy(value) ? 1 : 0;
  std::string scratch;
  return TextToNumber(ToText(value, scratch));
}

std::string ToLowerCase(std::string_view text) {
  std::string lower;
  if (std::ranges::all_of(text, [](char byte) { return static_cast<std::uint8_t>(byte) < 0x80; })) {
    lower = text;
    for (char& byte : lower) {
      if (byte >= 'A' && byte <= 'Z') byte += 'a' - 'A';
    }
    return lower;
  }
  icu::StringByteSink<std::string> sink(&lower);
  UErrorCode status = U_ZERO_ERROR;
  icu::CaseMap::utf8ToLower("", 0, {text.data(), static_cast<std::int32_t>(text.size())}, sink, nullptr, status);
  return lower;
}

int CompareText(std::string_view a, std::string_view b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  if (in_a == a.end() || in_b == b.end()) return static_cast<int>(in_a != a.end()) - static_cast<int>(in_b != b.end());
  // Byte order is right, except that U+E000 to U+FFFF come after the surrogate pairs.
  const auto rank = [](char byte) {
    const int value = static_cast<std::uint8_t>(byte);
    return value == 0xEE || value == 0xEF ? value + 0x10 : value;
  };
  return rank(*in_a) - rank(*in_b);
}

bool StrictlyEqual(const Value& a, const Value& b) { return !a.is_array() && !a.is_object() && StringifyEqual(a, b); }

bool StringifyEqual(const Value& a, const Value& b) {
  if (a.kind() != b.kind()) return false;
  if (a.is_number()) return a.number() == b.number();
  if (a.is_array()) return std::ranges::equal(a.array(), b.array(), StringifyEqual);
  if (!a.is_object()) return a == b;
  return a.object().size() == b.object().size() &&
         std::ranges::equal(InPropertyOrder(a.object()), InPropertyOrder(b.object()), [](const auto* x, const auto* y) {
           return x->key == y->key && StringifyEqual(x->value, y->value);
         });
}

std::optional<std::uint32_t> ArrayIndex(std::string_view name) {
  return name.size() > 1 && name[0] == '0' ? std::nullopt : ParseNumber<std::uint32_t>(name);
}

}  // namespace manx::experiments
