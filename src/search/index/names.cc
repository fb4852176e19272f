#include "search/index/names.h"

#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <algorithm>

#include "base/text.h"
#include "search/fault.h"
#include "search/index/write.h"

namespace manx::search {
namespace {

// Empty when nothing is.
std::string_view WhatIsWrong(std::string_view name) {
  if (name.empty()) return "must not be empty";
  if (name.size() > kNameBytesMax) return "must not be longer than 255 bytes";
  if (name == "." || name == "..") return "must not be '.' or '..'";
  if (name.find_first_of("_-+") == 0) return "must not start with '_', '-', or '+'";
  if (name.find_first_of("\\/*?\"<>| ,#:") != std::string_view::npos) {
    return R"(must not contain a space or any of \ / * ? " < > | , # :)";
  }
  while (!name.empty()) {
    const std::size_t bytes = Utf8CharacterBytes(name);
    if (bytes == 0) return "must be valid UTF-8";
    if (bytes == 1 && (name[0] < ' ' || name[0] == '\x7F')) return "must not contain a control character";
    name.remove_prefix(bytes);
  }
  return {};
}

bool IsLowerCase(std::string_view name) {
  const auto text = icu::UnicodeString::fromUTF8(name);
  for (std::int32_t at = 0; at < text.length(); at = text.moveIndex32(at, 1)) {
    if (u_tolower(text.char32At(at)) != text.char32At(at)) return false;
  }
  return true;
}

}  // namespace

Status CheckIndexName(std::string_view name) {
  std::string_view wrong = WhatIsWrong(name);
  if (wrong.empty() && !IsLowerCase(name)) wrong = "must be lowercase";
  if (wrong.empty()) return {};
  return Refuse(kInvalidIndexName, "Invalid index name [{}], {}", name.substr(0, kNameBytesMax), wrong);
}

Status CheckAliasName(std::string_view name) {
  const std::string_view wrong = WhatIsWrong(name);
  if (wrong.empty()) return {};
  return Refuse(kInvalidAliasName, "Invalid alias name [{}], {}", name.substr(0, kNameBytesMax), wrong);
}

Status CheckId(std::string_view id) {
  if (id.empty()) return Refuse(kValidation, "if _id is specified it must not be empty");
  if (id.size() > kIdBytesMax) {
    return Refuse(kValidation, "id {} is too long, must be no longer than {} bytes but was: {}", Quote(id), kIdBytesMax,
                  id.size());
  }
  while (!id.empty()) {
    const std::size_t bytes = static_cast<unsigned char>(id[0]) < 0x80 ? 1 : Utf8CharacterBytes(id);
    if (bytes == 0) return Refuse(kValidation, "an id must be valid UTF-8");
    id.remove_prefix(bytes);
  }
  return {};
}

std::vector<std::string_view> SplitList(std::string_view list, char separator) {
  std::vector<std::string_view> parts;
  while (!list.empty()) {
    const std::string_view part = list.substr(0, list.find(separator));
    if (!part.empty()) parts.push_back(part);
    list.remove_prefix(std::min(part.size() + 1, list.size()));
  }
  return parts;
}

}  // namespace manx::search
