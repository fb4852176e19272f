#include "base/text.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace manx {
namespace {

constexpr std::size_t kQuotedBytesMax = 60;
constexpr std::size_t kComparedBytesMax = 128;
constexpr std::size_t kListedNamesMax = 8;

char Lower(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter; }

// Insertions, deletions, changes and swaps of neighbours each cost one. Case is free.
std::size_t EditDistance(std::string_view a, std::string_view b) {
  a = a.substr(0, kComparedBytesMax);
  b = b.substr(0, kComparedBytesMax);
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> previous(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = Lower(a[i - 1]) == Lower(b[j - 1]) ? 0 : 1;
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + change});
      if (i > 1 && j > 1 && Lower(a[i - 1]) == Lower(b[j - 2]) && Lower(a[i - 2]) == Lower(b[j - 1])) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

bool EqualsIgnoringCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](char x, char y) { return Lower(x) == Lower(y); });
}

std::string Lowered(std::string_view text) {
  std::string lowered(text);
  std::ranges::transform(lowered, lowered.begin(), Lower);
  return lowered;
}

std::string_view Trim(std::string_view text) {
  const auto is_space = [](char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

bool IsIdentifier(std::string_view text) {
  const auto is_letter = [](char byte) { return byte == '_' || (Lower(byte) >= 'a' && Lower(byte) <= 'z'); };
  return !text.empty() && is_letter(text.front()) &&
         std::ranges::all_of(text, [&](char byte) { return is_letter(byte) || (byte >= '0' && byte <= '9'); });
}

std::size_t Utf8CharacterBytes(std::string_view text) {
  if (text.empty()) return 0;
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (text.size() < length) return 0;
  char32_t code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3F);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return overlong || surrogate || code > 0x10FFFF ? 0 : length;
}

std::string Quote(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string quoted = "'";
  while (!text.empty() && quoted.size() <= kQuotedBytesMax) {
    const std::size_t length = Utf8CharacterBytes(text);
    const auto byte = static_cast<unsigned char>(text.front());
    if (length == 0) {
      quoted += "\uFFFD";
    } else if (byte < ' ' || byte == 0x7F) {
      // A message may end up on a terminal, which would obey these.
      quoted += {'\\', 'x', kHex[byte >> 4], kHex[byte & 0xF]};
    } else {
      quoted += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return quoted + (text.empty() ? "'" : "...'");
}

std::string Suggest(std::string_view name, std::span<const std::string> known) {
  if (known.empty()) return {};
  const std::string& nearest =
      *std::ranges::min_element(known, {}, [&](const std::string& each) { return EditDistance(name, each); });
  std::string message = "; did you mean " + Quote(nearest) + "?";
  if (EditDistance(name, nearest) <= (nearest.size() + 2) / 3 || known.size() == 1) return message;
  for (std::size_t i = 0; i < std::min(known.size(), kListedNamesMax); ++i) {
    message += i == 0 ? " (valid: " : ", ";
    message += known[i];
  }
  return message + (known.size() > kListedNamesMax ? ", ...)" : ")");
}

}  // namespace manx
