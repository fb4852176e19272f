#include "events/read/text_decoder.h"

#include <unicode/ucnv.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "base/names.h"
#include "base/text.h"

namespace manx::events {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUtf8 = "UTF-8";
constexpr std::string_view kWindows1252 = "windows-1252";
constexpr std::size_t kOpeningBytes = 8;
constexpr std::size_t kEvidenceBytes = std::size_t{64} << 10;

struct Signature {
  std::string_view bytes;
  std::string_view meaning;
};

// UTF-32LE comes before UTF-16LE, whose mark begins it.
constexpr std::array<Signature, 5> kMarks{{{"\xEF\xBB\xBF", kUtf8},
                                           {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                           {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                           {"\xFF\xFE", "UTF-16LE"},
                                           {"\xFE\xFF", "UTF-16BE"}}};

constexpr std::array<Signature, 5> kNotText{
    {{"\x1F\x8B", "gzip data; send it with Content-Encoding: gzip, or unpack it"},
     {"PK\x03\x04", "a zip archive or an Excel workbook; unpack it, or save it as CSV"},
     {"\xD0\xCF\x11\xE0", "an Excel workbook; save it as CSV"},
     {"PAR1\x15", "a Parquet file; export it as CSV or JSON Lines"},
     {"\x28\xB5\x2F\xFD", "zstd data; unpack it"}}};

std::size_t CountLeadingAscii(std::string_view text) {
  std::size_t count = 0;
  for (std::array<std::uint64_t, 4> words{}; text.size() - count >= sizeof words; count += sizeof words) {
    std::memcpy(words.data(), text.data() + count, sizeof words);
    if (((words[0] | words[1] | words[2] | words[3]) & 0x8080'8080'8080'8080) != 0) break;
  }
  while (count < text.size() && static_cast<unsigned char>(text[count]) < 0x80) ++count;
  return count;
}

// Removes one character, or one broken sequence, and says which it was.
bool TakeCharacter(std::string_view& text) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  const auto size = static_cast<std::int32_t>(std::min<std::size_t>(text.size(), 4));
  std::int32_t taken = 0;
  UChar32 character = 0;
  U8_NEXT(bytes, taken, size, character);  // NOLINT(bugprone-inc-dec-in-conditions): inside ICU's macro.
  text.remove_prefix(static_cast<std::size_t>(taken));
  return character >= 0;
}

// A majority decides, since Windows-1252 can look like UTF-8 by chance and UTF-8 can have a damaged byte.
std::string_view JudgeEightBit(std::string_view from_first_high_byte) {
  std::string_view text = from_first_high_byte.substr(0, kEvidenceBytes);
  std::ptrdiff_t balance = 0;
  for (; !text.empty(); text.remove_prefix(CountLeadingAscii(text))) balance += TakeCharacter(text) ? 1 : -1;
  return balance >= 0 ? kUtf8 : kWindows1252;
}

// Empty when the label leaves the choice open.
Result<std::string_view> EncodingOfCharset(std::string_view charset) {
  if (charset.empty()) return charset;
  // ICU would take other punctuation as options, or as the path of a table.
  const bool plain = IsWordOf(charset, "-_");
  UErrorCode status = U_ZERO_ERROR;
  const char* name = plain ? ucnv_getAlias(std::string(charset).c_str(), 0, &status) : nullptr;
  if (name == nullptr) {
    return InvalidArgument("the encoding {} is unknown; use a name such as utf-8 or windows-1251", Quote(charset));
  }
  // Libraries write these two labels by default, whatever the text is.
  if (name == "US-ASCII"sv || name == "ISO-8859-1"sv) return std::string_view();
  return std::string_view(name);
}

// The encoding, when the start of the text or the charset settles it. Removes a byte-order mark from `bytes`.
Result<std::string_view> ReadOpening(std::string_view& bytes, std::string_view charset) {
  MANX_ASSIGN(const std::string_view labelled, EncodingOfCharset(charset));
  for (const auto& [start, meaning] : kNotText) {
    if (bytes.starts_with(start)) return InvalidArgument("this is not CSV or JSON but {}", meaning);
  }
  for (const auto& [mark, encoding] : kMarks) {
    if (!bytes.starts_with(mark)) continue;
    bytes.remove_prefix(mark.size());
    return encoding;
  }
  if (bytes.size() < 4 || bytes.starts_with("\0\0\0\0"sv)) return labelled;
  if (bytes.starts_with("\0\0\0"sv)) return "UTF-32BE"sv;
  if (bytes.substr(1, 3) == "\0\0\0"sv) return "UTF-32LE"sv;
  if (bytes[0] == '\0' && bytes[2] == '\0') return "UTF-16BE"sv;
  if (bytes[1] == '\0' && bytes[3] == '\0') return "UTF-16LE"sv;
  return labelled;
}

}  // namespace

class TextDecoder::Converter {
 public:
  explicit Converter(std::string_view encoding) : encoding_(encoding) {
    from_.adoptInstead(ucnv_open(encoding_.c_str(), &status_));
    to_.adoptInstead(ucnv_open("UTF-8", &status_));
    ucnv_setToUCallBack(from_.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status_);
  }

  Status Convert(std::string_view bytes, bool last, Buffer& text) {
    constexpr std::size_t kStepBytes = std::size_t{64} << 10;
    if (U_FAILURE(status_)) return InvalidArgument("the encoding {} is not available", encoding_);
    const char* const start = bytes.empty() ? "" : bytes.data();
    const char* source = start;
    do {
      status_ = U_ZERO_ERROR;
      char* target = text.Prepare(kStepBytes);
      ucnv_convertEx(to_.getAlias(), from_.getAlias(), &target, target + kStepBytes, &source, start + bytes.size(),
                     pivot_.data(), &pivot_read_, &pivot_written_, pivot_.data() + pivot_.size(), 0,
                     static_cast<UBool>(last), &status_);
      text.Commit(target);
    } while (status_ == U_BUFFER_OVERFLOW_ERROR);
    bytes_read_ += static_cast<std::size_t>(source - start);
    if (U_FAILURE(status_)) {
      return InvalidArgument("the text is damaged near byte {}, where it is not valid {}", bytes_read_, encoding_);
    }
    return {};
  }

 private:
  const std::string encoding_;
  UErrorCode status_ = U_ZERO_ERROR;
  icu::LocalUConverterPointer from_;
  icu::LocalUConverterPointer to_;
  std::array<UChar, 1024> pivot_{};
  UChar* pivot_read_ = pivot_.data();
  UChar* pivot_written_ = pivot_.data();
  std::size_t bytes_read_ = 0;
};

TextDecoder::TextDecoder(std::string charset) : charset_(std::move(charset)) {}
TextDecoder::~TextDecoder() = default;

Status TextDecoder::Decode(std::string_view bytes, Supply supply, Buffer& text) {
  std::string joined;
  if (!held_.empty()) bytes = joined = std::exchange(held_, {}).append(bytes);
  std::string_view encoding;
  if (!opened_) {
    if (bytes.size() < kOpeningBytes && supply != Supply::kEnd) {
      held_ = bytes;
      return {};
    }
    MANX_ASSIGN(encoding, ReadOpening(bytes, charset_));
    opened_ = true;
  }
  if (!decided_ && encoding.empty()) {
    const std::size_t ascii = CountLeadingAscii(bytes);
    text.Append(bytes.substr(0, ascii));
    bytes.remove_prefix(ascii);
    // A pipe that stalls inside a line may have stalled inside a character.
    const bool enough = bytes.size() >= kEvidenceBytes || supply == Supply::kEnd ||
                        (supply == Supply::kStalled && bytes.find('\n') != std::string_view::npos);
    if (bytes.empty() || !enough) {
      held_ = bytes;
      return {};
    }
    encoding = JudgeEightBit(bytes);
  }
  if (!decided_ && encoding != kUtf8) converter_ = std::make_unique<Converter>(encoding);
  decided_ = true;
  if (converter_) return converter_->Convert(bytes, supply == Supply::kEnd, text);
  text.Append(bytes);
  return {};
}

Result<std::string_view> DecodeText(std::string_view bytes, std::string_view charset, Buffer& storage) {
  std::string_view content = bytes;
  MANX_ASSIGN(std::string_view encoding, ReadOpening(content, charset));
  if (encoding.empty()) encoding = JudgeEightBit(content.substr(CountLeadingAscii(content)));
  if (encoding == kUtf8) return content;
  MANX_TRY(TextDecoder(std::string(charset)).Decode(bytes, Supply::kEnd, storage));
  return storage.view();
}

bool IsUtf8(std::string_view text) {
  while (true) {
    text.remove_prefix(CountLeadingAscii(text));
    if (text.empty()) return true;
    if (!TakeCharacter(text)) return false;
  }
}

}  // namespace manx::events
