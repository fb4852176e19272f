#include "net/multipart.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "net/syntax.h"

namespace manx::net {
namespace {

constexpr std::size_t kBoundaryBytesMax = 200;
constexpr std::size_t kHeaderBytesMax = 16 << 10;

// Browsers leave a backslash as it is, and Windows paths have them, so it escapes only a quote.
std::string TakeQuoted(std::string_view& text) {
  std::string value;
  for (text.remove_prefix(1); !text.empty() && text.front() != '"'; text.remove_prefix(1)) {
    if (text.starts_with("\\\"")) text.remove_prefix(1);
    value += text.front();
  }
  TakeUntil(text, ';');
  return value;
}

}  // namespace

std::optional<std::string> HeaderParameter(std::string_view header, std::string_view name) {
  TakeUntil(header, ';');
  while (!header.empty()) {
    const std::size_t end = header.find_first_of("=;");
    if (end == std::string_view::npos) break;
    const bool has_value = header[end] == '=';
    const std::string_view key = Trim(header.substr(0, end));
    header = Trim(header.substr(end + 1));
    if (!has_value) continue;
    std::string value = header.starts_with('"') ? TakeQuoted(header) : std::string(Trim(TakeUntil(header, ';')));
    if (EqualsIgnoringCase(key, name)) return value;
  }
  return std::nullopt;
}

std::optional<std::string> FileNameOf(std::string_view disposition) {
  if (const auto encoded = HeaderParameter(disposition, "filename*");
      encoded && Lowered(*encoded).starts_with("utf-8'")) {
    return PercentDecode(encoded->substr(encoded->find('\'', 6) + 1));
  }
  return HeaderParameter(disposition, "filename");
}

Result<MultipartParser> MultipartParser::For(std::string_view content_type) {
  const std::string boundary = HeaderParameter(content_type, "boundary").value_or("");
  if (boundary.empty() || boundary.size() > kBoundaryBytesMax) {
    return InvalidArgument("the Content-Type must name a boundary of 1 to {} bytes", kBoundaryBytesMax);
  }
  return MultipartParser("\r\n--" + boundary);
}

void MultipartParser::Feed(std::string_view bytes) {
  if (!done()) input_.erase(0, std::exchange(used_, 0)).append(bytes);
}

Result<std::optional<MultipartParser::Item>> MultipartParser::Next() {
  if (done()) return std::nullopt;
  if (state_ == State::kAfterBoundary) return ReadHeaders();
  const std::string_view text = rest();
  const auto* found = static_cast<const char*>(memmem(text.data(), text.size(), delimiter_.data(), delimiter_.size()));
  // Without one, the last bytes may yet turn out to begin a boundary.
  const std::size_t clear = found != nullptr ? static_cast<std::size_t>(found - text.data())
                                             : text.size() - std::min(text.size(), delimiter_.size() - 1);
  used_ += clear;
  if (state_ == State::kData && clear > 0) return Item{Item::Kind::kData, text.substr(0, clear)};
  if (found == nullptr) return std::nullopt;
  used_ += delimiter_.size();
  if (std::exchange(state_, State::kAfterBoundary) == State::kData) return Item{Item::Kind::kEnd};
  return ReadHeaders();
}

Result<std::optional<MultipartParser::Item>> MultipartParser::ReadHeaders() {
  if (rest().starts_with("--")) {
    state_ = State::kDone;
    return std::nullopt;
  }
  const std::size_t end = rest().substr(0, kHeaderBytesMax).find("\r\n\r\n");
  if (end == std::string_view::npos) {
    if (rest().size() < kHeaderBytesMax) return std::nullopt;
    return InvalidArgument("the headers of a form's part are over {} bytes", kHeaderBytesMax);
  }
  std::string_view lines = rest().substr(0, end);
  used_ += end + 4;
  state_ = State::kData;
  if (!Trim(TakeUntil(lines, '\n')).empty()) return InvalidArgument("the form's boundary occurs inside a part");
  while (!lines.empty()) {
    std::string_view value = TakeUntil(lines, '\n');
    if (!EqualsIgnoringCase(TakeUntil(value, ':'), "Content-Disposition")) continue;
    if (auto name = HeaderParameter(value, "name"))
      return Item{Item::Kind::kBegin, {}, std::move(*name), FileNameOf(value)};
  }
  return InvalidArgument("a part of the form has no Content-Disposition with a name");
}

}  // namespace manx::net
