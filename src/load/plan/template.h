// Text with {{name}}, {{name.column}}, {{name*COUNT}} and {{name|raw}} in it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/result.h"

namespace manx::load {

// Where a value lands, which decides how it is escaped.
enum class Setting : std::uint8_t { kPlain, kUrl, kRawUrl, kHeader, kJsonString, kJsonValue };

struct Placeholder {
  std::string before;  // The text since the last one.
  std::string variable;
  std::string column;
  std::uint32_t count = 1;
  Setting setting = Setting::kPlain;
};

struct Template {
  static constexpr std::uint32_t kCountMax = 1'000'000;

  // For JSON, pass kJsonValue. Two braces that no name follows are plain text.
  static Result<Template> Parse(std::string_view text, Setting setting);

  std::vector<Placeholder> placeholders;
  std::string rest;
};

// Escapes only what cannot stand in a request's target at all.
std::string WithoutBareBytes(std::string_view target);

// In a header, `value` must be fit for one.
void AppendEscaped(std::string_view value, Setting setting, Buffer& out);

}  // namespace manx::load
