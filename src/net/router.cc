#include <algorithm>
#include <span>

#include "base/check.h"
#include "base/json_writer.h"
#include "net/http.h"
#include "net/keys.h"
#include "net/syntax.h"

namespace manx::net {
namespace {

bool IsParameter(const std::string& segment) { return segment.starts_with('{'); }

constexpr std::string_view kRest = "...}";

// Removes "/segment" from the front of `path`, which must not be empty.
std::string_view TakeSegment(std::string_view& path) {
  const std::string_view segment = path.substr(1, path.find('/', 1) - 1);
  path.remove_prefix(segment.size() + 1);
  return segment;
}

// Like TakeSegment(), but a {name...} takes all that is left.
std::string_view TakeFor(const std::string& expected, std::string_view& path) {
  return expected.ends_with(kRest) ? std::exchange(path, {}).substr(1) : TakeSegment(path);
}

int Generality(const std::string& segment) {
  return segment.ends_with(kRest) ? 2 : static_cast<int>(IsParameter(segment));
}

}  // namespace

bool Router::Entry::Fits(std::string_view path) const {
  if (!path.starts_with(fixed_path)) return false;
  path.remove_prefix(fixed_path.size());
  for (const std::string& expected : std::span(segments).subspan(fixed_segments)) {
    if (!path.starts_with('/')) return false;
    const std::string_view segment = TakeFor(expected, path);
    if (IsParameter(expected) ? segment.empty() : segment != expected) return false;
  }
  return path.empty();
}

void Router::Add(Route route) {
  MANX_CHECK(route.pattern.starts_with('/'));
  MANX_CHECK((route.handler == nullptr) != (route.streamed_handler == nullptr));
  MANX_CHECK(std::ranges::none_of(entries_, [&](const Entry& entry) {
    return entry.route.method == route.method && entry.route.pattern == route.pattern;
  }));
  Entry entry{std::move(route), {}};
  for (std::string_view rest = entry.route.pattern; !rest.empty();) entry.segments.emplace_back(TakeSegment(rest));
  entry.fixed_path = entry.route.pattern.substr(0, entry.route.pattern.find("/{"));
  entry.fixed_segments = static_cast<std::size_t>(std::ranges::count(entry.fixed_path, '/'));
  const auto less_specific = std::ranges::find_if(entries_, [&](const Entry& other) {
    return std::ranges::lexicographical_compare(entry.segments, other.segments, {}, Generality, Generality);
  });
  entries_.insert(less_specific, std::move(entry));
}

void Router::SetErrorStyle(std::string prefix, ErrorStyle style) { styles_.emplace_back(std::move(prefix), style); }

const Route* Router::Match(Request& request) const {
  const auto find = [&](std::string_view method) {
    return std::ranges::find_if(
        entries_, [&](const Entry& entry) { return entry.Fits(request.path) && entry.route.method == method; });
  };
  auto entry = find(request.method);
  if (entry == entries_.end() && request.method == "HEAD") entry = find("GET");
  if (entry == entries_.end()) return nullptr;
  std::string_view rest = std::string_view(request.path).substr(entry->fixed_path.size());
  for (const std::string& expected : std::span(entry->segments).subspan(entry->fixed_segments)) {
    const std::string_view segment = TakeFor(expected, rest);
    if (IsParameter(expected)) {
      request.parameters.emplace_back(expected.substr(1, expected.find_first_of(".}") - 1), PercentDecode(segment));
    }
  }
  return &entry->route;
}

std::string Router::MethodsOf(std::string_view path) const {
  std::string methods;
  const auto add = [&](std::string_view method) {
    if (methods.find(method) != std::string::npos) return;
    if (!methods.empty()) methods += ", ";
    methods += method;
  };
  for (const Entry& entry : entries_) {
    if (!entry.Fits(path)) continue;
    add(entry.route.method);
    if (entry.route.method == "GET") add("HEAD");
  }
  return methods;
}

Router::ErrorStyle Router::ErrorStyleOf(std::string_view path) const {
  ErrorStyle best = ErrorResponse;
  std::size_t longest = 0;
  for (const auto& [prefix, style] : styles_) {
    if (prefix.size() < longest || !path.starts_with(prefix)) continue;
    best = style;
    longest = prefix.size();
  }
  return best;
}

Buffer Router::Describe() const {
  Buffer text;
  JsonWriter json(text);
  json.BeginArray();
  for (const Entry& entry : entries_) {
    const Route& route = entry.route;
    json.BeginObject().Key("method").String(route.method).Key("path").String(route.pattern);
    json.Key("scope").String(NameOf(route.scope)).EndObject();
  }
  json.EndArray();
  return text;
}

}  // namespace manx::net
