#pragma once

#include <cstdint>
#include <string_view>

#include "base/buffer.h"
#include "base/column.h"

namespace manx {

// The most bytes that the next two functions write.
inline constexpr std::size_t kJsonNumberBytesMax = 32;

// Each writes at `out` and returns the end. A double gets the shortest digits that read back the same, and always
// a point or an exponent ("2.0"), since clients guess types from the spelling; one that is not finite is null.
char* WriteJsonInt(std::int64_t value, char* out);
char* WriteJsonDouble(double value, char* out);

// Appends JSON to a buffer, placing the commas. The caller keeps the brackets balanced.
class JsonWriter {
 public:
  explicit JsonWriter(Buffer& out) : out_(out) {}

  JsonWriter& BeginObject() { return Open('{'); }
  JsonWriter& EndObject() { return Close('}'); }
  JsonWriter& BeginArray() { return Open('['); }
  JsonWriter& EndArray() { return Close(']'); }
  JsonWriter& Key(std::string_view key);

  // Bytes that are not UTF-8 become U+FFFD.
  JsonWriter& String(std::string_view value);
  JsonWriter& Int(std::int64_t value);
  JsonWriter& Double(double value);
  JsonWriter& Bool(bool value) { return Raw(value ? "true" : "false"); }
  JsonWriter& Null() { return Raw("null"); }
  JsonWriter& Cell(const Column& column, std::size_t row);
  template <typename Texts>
  JsonWriter& Strings(const Texts& texts) {
    BeginArray();
    for (const auto& text : texts) String(text);
    return EndArray();
  }
  // `json` must be one or more whole values, with commas between them.
  JsonWriter& Raw(std::string_view json);

 private:
  JsonWriter& Open(char bracket);
  JsonWriter& Close(char bracket);
  void Separate();

  Buffer& out_;
  bool after_value_ = false;
};

}  // namespace manx
