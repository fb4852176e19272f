#include "load/generator/server_time.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "base/text.h"
#include "net/syntax.h"

namespace manx::load {
namespace {

std::optional<Nanos> LeadingMillis(std::string_view text) {
  double millis = 0;
  const bool read = std::from_chars(text.data(), text.data() + text.size(), millis).ec == std::errc();
  return read && millis >= 0 && millis < 1e9 ? std::optional(Nanos(std::llround(millis * 1e6))) : std::nullopt;
}

// As TakeUntil(), but not within quotes.
std::string_view TakeItem(std::string_view& text, char separator) {
  std::size_t end = 0;
  for (; end < text.size() && text[end] != separator; ++end) {
    if (text[end] == '"') end = ClosingQuote(text, end);
  }
  const std::string_view item = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return Trim(item);
}

}  // namespace

void ServerTiming::Add(std::string_view value) {
  while (!value.empty()) {
    std::string_view entry = TakeItem(value, ',');
    const std::string_view name = TakeItem(entry, ';');
    while (!entry.empty()) {
      std::string_view parameter = TakeItem(entry, ';');
      if (!EqualsIgnoringCase(Trim(net::TakeUntil(parameter, '=')), "dur")) continue;
      const auto time = LeadingMillis(parameter.substr(std::min(parameter.find_first_not_of(" \""), parameter.size())));
      longest_ = std::max(longest_, time);
      if (EqualsIgnoringCase(name, "total")) total_ = std::max(total_, time);
    }
  }
}

std::optional<Nanos> TookIn(std::string_view json) {
  constexpr std::string_view kKey = R"("took")";
  if (!Trim(json).starts_with('{') || memmem(json.data(), json.size(), kKey.data(), kKey.size()) == nullptr)
    return std::nullopt;
  int depth = 0;
  for (std::size_t at = 0; at < json.size(); ++at) {
    if (json[at] == '{' || json[at] == '[') ++depth;
    if (json[at] == '}' || json[at] == ']') --depth;
    if (json[at] != '"') continue;
    if (depth == 1 && json.substr(at).starts_with(kKey)) {
      const std::string_view after = Trim(json.substr(at + kKey.size()));
      if (after.starts_with(':')) return LeadingMillis(Trim(after.substr(1)));
    }
    at = ClosingQuote(json, at);
  }
  return std::nullopt;
}

}  // namespace manx::load
