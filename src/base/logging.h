// The server's own log: one line a message on standard error. Safe to call from any thread.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "base/time.h"

namespace manx {

struct LogField {
  std::string name;
  std::variant<std::string, std::int64_t, double> value;
};

// From here on, each line is a JSON object.
void LogAsJson();

// Control characters in `message` are escaped, so that users' text cannot forge a line.
void WriteLog(std::string_view level, std::string_view message, std::span<const LogField> fields = {},
              std::optional<Time> time = {});

template <typename... Args>
void LogInfo(fmt::format_string<Args...> format, Args&&... args) {
  WriteLog("info", fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void LogWarning(fmt::format_string<Args...> format, Args&&... args) {
  WriteLog("warning", fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace manx
