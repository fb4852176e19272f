#include "media/common/json.h"

#include "base/text.h"

namespace manx::media {

Result<Json> ReadJson(std::string_view text, std::size_t nesting_max) {
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      at = ClosingQuote(text, at);
    } else if (text[at] == '[' || text[at] == '{') {
      if (++depth > nesting_max) return InvalidArgument("the JSON is nested over {} deep", nesting_max);
    } else if ((text[at] == ']' || text[at] == '}') && depth > 0) {
      --depth;
    }
  }
  try {
    return Json::parse(text);
  } catch (const Json::exception& exception) {
    // The library's words start with its own error number, and may end with the user's text, which may be a secret.
    std::string_view words = exception.what();
    words.remove_prefix(words.find("] ") + 2);
    return InvalidArgument("invalid JSON: {}", words.substr(0, std::min<std::size_t>(words.find("; last read"), 200)));
  }
}

std::string JsonText(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

const Json& Member(const Json& object, std::string_view key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found == object.end() ? kNull : *found;
}

std::string PlainText(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_null() ? "" : JsonText(value);
}

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

void MergeInto(Json& base, const Json& over) {
  if (!base.is_object() || !over.is_object()) {
    base = over;
    return;
  }
  for (const auto& [key, value] : over.items()) MergeInto(base[key], value);
}

}  // namespace manx::media
