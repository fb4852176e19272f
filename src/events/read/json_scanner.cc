#include "events/read/json_scanner.h"

#include <simdjson.h>

#include <bit>
#include <cstdint>
#include <cstring>

namespace manx::events {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

const char* SkipDigits(const char* at, const char* end) {
  while (at != end && IsDigit(*at)) ++at;
  return at;
}

// Stops at a quote, a backslash, a control character or a byte beyond ASCII.
const char* SkipPlainText(const char* at, const char* end) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t kEach = 0x0101'0101'0101'0101;
  for (std::uint64_t word = 0; end - at >= 8; at += 8) {
    std::memcpy(&word, at, 8);
    // A byte's top bit is set when a subtraction wraps. Borrows spoil only the bytes after the first such one.
    const std::uint64_t stops =
        (((word ^ (kEach * '"')) - kEach) | ((word ^ (kEach * '\\')) - kEach) | (word - kEach * ' ') | word) &
        (kEach * 0x80);
    if (stops != 0) return at + std::countr_zero(stops) / 8;
  }
  while (at != end && *at != '"' && *at != '\\' && *at >= ' ' && static_cast<unsigned char>(*at) < 0x80) ++at;
  return at;
}

// Gives `use` the parsed value, or the error.
template <typename Use>
auto WithParsed(std::string_view json, Use use) {
  // A parser keeps memory for the largest text that it has seen, so a large text gets one of its own.
  constexpr std::size_t kKeptBytesMax = std::size_t{64} << 10;
  thread_local simdjson::dom::parser kept;
  simdjson::dom::parser passing;
  return use((json.size() <= kKeptBytesMax ? kept : passing).parse(json.data(), json.size()));
}

}  // namespace

bool JsonScanner::SkipAnySpace() {
  for (; at_ != end_; ++at_) {
    if (*at_ == '\n' || (*at_ == '\r' && (at_ + 1 == end_ || at_[1] != '\n'))) {
      ++line_;
    } else if (*at_ != ' ' && *at_ != '\t' && *at_ != '\r') {
      return true;
    }
  }
  return false;
}

Scan JsonScanner::ReadValue(Cell& cell, std::string& unescaped, std::size_t depth_max) {
  if (IsDigit(*at_) || *at_ == '-') return ReadNumber(cell);
  if (*at_ == '"') return ReadString(cell, unescaped);
  if (*at_ == '{' || *at_ == '[') return ReadNested(cell, depth_max);
  return ReadWord(cell);
}

// Moves `at` from inside a string to its closing quote.
Scan JsonScanner::FindStringEnd(const char*& at) {
  for (bool escaped = false; at != end_; ++at) {
    if (static_cast<unsigned char>(*at) < ' ') {
      return Broken(*at == '\n' || *at == '\r' ? "a string is not closed on its line"
                                               : "a control character in a string needs an escape");
    }
    if (*at == '"' && !escaped) return Scan::kDone;
    escaped = *at == '\\' && !escaped;
  }
  return Scan::kShort;
}

Scan JsonScanner::ReadString(Cell& cell, std::string& unescaped) {
  const char* close = SkipPlainText(at_ + 1, end_);
  const bool plain = close != end_ && *close == '"';
  if (!plain) {
    if (const Scan scan = FindStringEnd(close); scan != Scan::kDone) return scan;
  }
  cell.kind = Cell::Kind::kString;
  cell.text = {at_ + 1, close};
  if (!plain) {
    if (!simdjson::validate_utf8(cell.text.data(), cell.text.size())) return Broken("a string is not valid UTF-8");
    if (cell.text.find('\\') != std::string_view::npos) {
      const bool valid = WithParsed({at_, close + 1}, [&](auto parsed) {
        std::string_view text;
        if (parsed.get(text) != simdjson::SUCCESS) return false;
        cell.text = unescaped.assign(text);
        return true;
      });
      if (!valid) return Broken("a string has an invalid escape");
    }
  }
  at_ = close + 1;
  return Scan::kDone;
}

Scan JsonScanner::ReadNumber(Cell& cell) {
  const char* const digits = *at_ == '-' ? at_ + 1 : at_;
  const char* at = SkipDigits(digits, end_);
  if (at == digits) return ReadWord(cell);
  bool valid = *digits != '0' || at - digits == 1;
  if (at != end_ && *at == '.') {
    at = SkipDigits(at + 1, end_);
    valid = valid && IsDigit(at[-1]);
  }
  if (at != end_ && (*at == 'e' || *at == 'E')) {
    ++at;
    if (at != end_ && (*at == '+' || *at == '-')) ++at;
    at = SkipDigits(at, end_);
    valid = valid && IsDigit(at[-1]);
  }
  if (at == end_) return Scan::kShort;
  if (!valid) return Broken("a number is malformed");
  cell.kind = Cell::Kind::kNumber;
  cell.text = {at_, at};
  at_ = at;
  return Scan::kDone;
}

Scan JsonScanner::ReadWord(Cell& cell) {
  using enum Cell::Kind;
  static constexpr Cell kWords[] = {{"null", kNull},  {"true", kBool},       {"false", kBool},
                                    {"NaN", kNumber}, {"Infinity", kNumber}, {"-Infinity", kNumber}};
  for (const Cell& word : kWords) {
    if (word.text.starts_with(rest())) return Scan::kShort;
    if (!rest().starts_with(word.text)) continue;
    cell = word;
    at_ += word.text.size();
    return Scan::kDone;
  }
  return Broken("expected a value");
}

Scan JsonScanner::ReadNested(Cell& cell, std::size_t depth_max) {
  const char* const start = at_;
  const std::size_t start_line = line_;
  std::size_t depth = 0;
  char previous = ',';
  do {
    if (!SkipSpace()) return Scan::kShort;
    const char c = *at_;
    if (c == '{' || c == '[') {
      // Stopping here keeps a line that was cut short from swallowing the lines after it.
      if (previous != ',' && previous != ':' && previous != '[') return Broken("expected a comma");
      if (++depth > depth_max) return Scan::kTooDeep;
    } else if (c == '}' || c == ']') {
      --depth;
    } else if (c == '"') {
      if (const Scan scan = FindStringEnd(++at_); scan != Scan::kDone) return scan;
    }
    previous = c;
    ++at_;
  } while (depth > 0);
  cell.kind = Cell::Kind::kNested;
  cell.text = {start, at_};
  // A list's items are read from its text later, so a number too large for simdjson does no harm.
  const auto error = WithParsed(cell.text, [](auto parsed) { return parsed.error(); });
  if (error == simdjson::SUCCESS || error == simdjson::NUMBER_ERROR) return Scan::kDone;
  at_ = start;
  line_ = start_line;
  return Broken("a nested value is malformed");
}

}  // namespace manx::events
