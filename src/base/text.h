// Small helpers for text in messages and names.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace manx {

// ASCII letters only.
bool EqualsIgnoringCase(std::string_view a, std::string_view b);
std::string Lowered(std::string_view text);

// Without leading and trailing ASCII white space.
std::string_view Trim(std::string_view text);

// A letter or underscore, then letters, digits and underscores: what an expression can name.
bool IsIdentifier(std::string_view text);

// The length of the UTF-8 character with which `text` starts; 0 when it is empty or starts with a broken one.
std::size_t Utf8CharacterBytes(std::string_view text);

// The place of the quote that closes the JSON string opened at `start`, or the end of the text.
inline std::size_t ClosingQuote(std::string_view text, std::size_t start) {
  std::size_t at = start + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at, text.size());
}

// A user's text for an error message: in single quotes, cut to about 60 bytes, always valid UTF-8.
std::string Quote(std::string_view text);

// The end of a message about an unknown name: "; did you mean 'views'?" with the nearest of `known`, then, when
// even that is not close, the first few valid names. Empty when `known` is.
std::string Suggest(std::string_view name, std::span<const std::string> known);

}  // namespace manx
