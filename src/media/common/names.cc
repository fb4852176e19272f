#include "media/common/names.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "net/syntax.h"

namespace manx::media {
namespace {

constexpr std::size_t kNameBytesMax = 255;
constexpr std::size_t kSegmentBytesMax = 240;  // Leaves room for a number that makes it unique.
constexpr std::size_t kExtensionBytesMax = 16;

// Cuts before the extension, between two characters.
std::string Shortened(std::string name, std::size_t bytes_max) {
  if (name.size() <= bytes_max) return name;
  const std::size_t base_end = BaseNameOf(name).size();
  std::size_t cut = bytes_max - (name.size() - base_end);
  while (cut > 0 && (name[cut] & 0xC0) == 0x80) --cut;
  return name.erase(cut, base_end - cut);
}

}  // namespace

std::string CleanName(std::string_view name) {
  std::string valid;
  while (!name.empty()) {
    const std::size_t bytes = Utf8CharacterBytes(name);
    const bool fit = bytes > 1 || (bytes == 1 && name.front() >= ' ' && name.front() != 0x7F);
    valid += !fit ? "_" : name.front() == '\\' ? "/" : name.substr(0, bytes);
    name.remove_prefix(std::max<std::size_t>(bytes, 1));
  }
  valid = Shortened(std::move(valid), kNameBytesMax);
  std::string clean;
  for (std::string_view rest = valid; !rest.empty();) {
    const std::string_view segment = net::TakeUntil(rest, '/');
    if (segment.find_first_not_of('.') != std::string_view::npos)
      clean.append(clean.empty() ? "" : "/").append(segment);
  }
  return clean.empty() ? "file" : clean;
}

std::string_view ExtensionOf(std::string_view name) {
  const std::size_t dot = name.find_last_of("./");
  if (dot == std::string_view::npos || dot == 0 || name[dot] != '.' || name.size() - dot > kExtensionBytesMax)
    return {};
  return name.substr(dot + 1);
}

std::string_view BaseNameOf(std::string_view name) {
  const std::size_t extension = ExtensionOf(name).size();
  return extension == 0 ? name : name.substr(0, name.size() - extension - 1);
}

std::string UrlName(std::string_view name) {
  std::string safe;
  for (; !name.empty(); name.remove_prefix(std::max<std::size_t>(Utf8CharacterBytes(name), 1))) {
    const char c = name.front();
    const bool kept =
        (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' || c == '-';
    safe += kept ? c : c == ' ' ? '-' : '_';
  }
  return safe;
}

std::string SegmentName(std::string_view name) {
  std::string segment = CleanName(name);
  std::ranges::replace(segment, '/', '_');
  return Shortened(std::move(segment), kSegmentBytesMax);
}

std::string TakeUniqueName(const std::string& name, std::set<std::string>& taken) {
  const std::string_view base = BaseNameOf(name);
  std::string unique = name;
  for (int number = 1; !taken.insert(unique).second; ++number) {
    unique = fmt::format("{}_{}{}", base, number, name.substr(base.size()));
  }
  return unique;
}

}  // namespace manx::media
