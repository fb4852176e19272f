#include "features/cluster/flink/plain_events.h"

#include <algorithm>
#include <map>

#include "base/key_column.h"

namespace manx::features::flink {
namespace {

constexpr std::string_view kSpace = R"([ \t\r\n]*+)";
// Flink reads bytes that are no UTF-8 as U+FFFD.
constexpr std::string_view kLetter = R"([^"\\\x00-\x1f\x{fffd}])";
constexpr std::string_view kEscape =
    R"(\\["\\/bfnrt]|\\u(?i:d[89ab][\da-f]{2})\\u(?i:d[c-f][\da-f]{2})|\\u(?i:(?!d[89a-f])[\da-f]{4}))";
constexpr std::string_view kInt = R"(0|-?[1-9]\d{0,17}|-?[1-8]\d{18})";
// Millions of them add up within 64 bits, and a double holds each.
constexpr std::string_view kSmallInt = R"(0|-?[1-9]\d{0,11})";
constexpr std::string_view kFloat = R"(-?(?:0|[1-9]\d{0,19})(?:\.\d{1,30})?(?:[eE][-+]?\d{1,2})?)";
constexpr std::string_view kDate =
    R"((?:19[89]\d|20\d\d)-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31))"
    R"(|(?:19|20)(?:[2468][048]|[13579][26])-02-29(?<!19[1-7]\d-02-29))";
constexpr std::size_t kLetterBytesMax = 4;
constexpr std::size_t kIdLettersMax = 256;

std::string Text(std::string_view repeats) { return fmt::format(R"("(?:{}|{}){}+")", kLetter, kEscape, repeats); }

std::string TimePattern(const TimeRules& rules) {
  std::string pattern =
      fmt::format(R"("(?:{})T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{{1,9}})?(?:Z|[-+](?:0\d|1[0-3]):[0-5]\d){}")",
                  kDate, rules.zone.name() == "UTC" ? "?" : "");
  const auto takes = [&](TimeUnit unit) { return rules.unit == unit || rules.unit == TimeUnit::kBySize; };
  if (takes(TimeUnit::kSeconds)) pattern += R"(|[1-9]\d{8,9}(?:\.\d{1,6})?)";
  if (takes(TimeUnit::kMilliseconds)) pattern += R"(|[1-9]\d{12})";
  if (takes(TimeUnit::kMicroseconds)) pattern += R"(|[1-9]\d{15})";
  if (takes(TimeUnit::kNanoseconds)) pattern += R"(|[1-8]\d{18})";
  return pattern;
}

std::string FieldPattern(const events::StreamConfig& stream, const PartialLayout& layout, std::size_t field) {
  switch (stream.fields[field].type) {
    case ValueType::kInt: {
      const bool is_summed = std::ranges::any_of(layout.entries, [&](const PartialLayout::Entry& entry) {
        return entry.field == field && entry.statistic == PartialLayout::Statistic::kSum;
      });
      return std::string(is_summed ? kSmallInt : kInt);
    }
    case ValueType::kFloat:
      return std::string(kFloat);
    case ValueType::kBool:
      return "true|false";
    default:
      const bool is_key = std::ranges::count(stream.key_fields, field) > 0;
      return fmt::format("{}|{}", Text(is_key ? fmt::format("{{0,{}}}", kKeyBytesMax / kLetterBytesMax) : "*"), kInt);
  }
}

// As the reader of events finds a name, once case is ignored.
std::string Loosely(std::string_view name) {
  std::string pattern = "[_-]*";
  for (const char letter : name) {
    if (letter != '_') pattern += fmt::format("{}[_-]*", letter);
  }
  return pattern;
}

// Items between brackets, with commas between them.
std::string List(char open, std::string_view item, char close) {
  return fmt::format(R"(\{0}{3}(?:(?:{1}){3}(?:,{3}(?!\{2})|(?=\{2})))*+\{2})", open, item, close, kSpace);
}

}  // namespace

std::string PlainEventPattern(const events::StreamConfig& stream, const PartialLayout& layout) {
  std::map<std::string, std::string> values;
  for (std::size_t field = 0; field < stream.fields.size(); ++field)
    values[stream.fields[field].name] = FieldPattern(stream, layout, field);
  if (!stream.time_field.empty()) values[stream.time_field] = TimePattern(stream.time_rules);
  if (!stream.id_field.empty()) {
    // Ids are compared as they are written, so each may have only one spelling, apart from its quotes.
    const std::string id = fmt::format(R"("{}{{0,{}}}+"|{})", kLetter, kIdLettersMax, kInt);
    std::string& value = values[stream.id_field];
    value = value.empty() ? id : fmt::format("(?=(?:{}){}[,}}])(?:{})", id, kSpace, value);
  }

  std::string names;
  std::string members;
  for (const auto& [name, value] : values) {
    names += (names.empty() ? "" : "|") + Loosely(name);
    members += fmt::format(R"("{0}"(?!.*"{0}"{2}:){2}:{2}(?:{1}|null)(?={2}[,}}])|)", name, value, kSpace);
  }
  // Members that the stream ignores may hold one level of others, but none of its names.
  const std::string other = fmt::format(R"re("(?!(?i:{})")[\w@$-]++"{}:{})re", names, kSpace, kSpace);
  const std::string scalar = fmt::format("(?:{}|{}|true|false|null)", Text("*"), kFloat);
  members += fmt::format("{}(?:{}|{}|{})", other, scalar, List('[', scalar, ']'), List('{', other + scalar, '}'));
  return fmt::format(R"((?s)\A{0}{1}{0}\z)", kSpace, List('{', members, '}'));
}

std::string ValuePattern(std::string_view name) {
  return fmt::format(R"([{{,]\s*"{}"\s*:\s*("(?:[^"\\]|\\.)*+"|[-\dtf][^,}}\s]*))", name);
}

}  // namespace manx::features::flink
