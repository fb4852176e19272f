#include "feeds/cursor.h"

#include <cstring>

#include "base/hash.h"
#include "net/base64.h"

namespace manx::feeds {
namespace {

constexpr std::size_t kMarkBytes = 6;
constexpr std::size_t kMarkLetters = 8;

Mark Cut(std::uint64_t hash) { return hash >> (64 - 8 * kMarkBytes); }

}  // namespace

Mark MarkOf(std::string_view text) { return Cut(HashBytes(text)); }

Cursor Cursor::Start(std::string_view feed, std::string_view user, std::string_view query) {
  return {Cut(HashBytes(query, HashBytes(user, HashBytes(feed))))};
}

// The marks come first, and then a hash of them that starts from the scope.
std::string Cursor::Encode() const {
  std::string bytes;
  const auto put = [&](Mark mark) { bytes.append(reinterpret_cast<const char*>(&mark), kMarkBytes); };
  for (const Mark mark : shown) put(mark);
  put(Cut(HashBytes(bytes, scope)));
  return net::EncodeBase64(bytes);
}

Status Cursor::Resume(std::string_view text) {
  const bool has_form = text.size() <= (kShownMax + 1) * kMarkLetters && text.size() % kMarkLetters == 0;
  const std::string bytes = has_form ? net::DecodeBase64(text).value_or("") : "";
  for (std::size_t at = 0; at + 2 * kMarkBytes <= bytes.size(); at += kMarkBytes)
    std::memcpy(&shown.emplace_back(), bytes.data() + at, kMarkBytes);
  if (has_form && Encode() == text) return {};
  return InvalidArgument("the cursor is not one that this feed gave for this user and query");
}

}  // namespace manx::feeds
