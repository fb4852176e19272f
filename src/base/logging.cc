#include "base/logging.h"

#include <atomic>
#include <cstdio>
#include <string>

#include "base/clock.h"
#include "base/json_writer.h"

namespace manx {
namespace {

std::atomic<bool> as_json = false;

void WriteValue(JsonWriter& json, const LogField& field) {
  if (const auto* text = std::get_if<std::string>(&field.value)) json.String(*text);
  if (const auto* number = std::get_if<std::int64_t>(&field.value)) json.Int(*number);
  if (const auto* number = std::get_if<double>(&field.value)) json.Double(*number);
}

}  // namespace

void LogAsJson() { as_json = true; }

void WriteLog(std::string_view level, std::string_view message, std::span<const LogField> fields,
              std::optional<Time> time) {
  const std::string when =
      FormatTime(std::chrono::floor<std::chrono::milliseconds>(time.value_or(Clock::MachineTime())));
  Buffer line;
  if (as_json) {
    JsonWriter json(line);
    json.BeginObject().Key("time").String(when).Key("level").String(level).Key("message").String(message);
    for (const LogField& field : fields) WriteValue(json.Key(field.name), field);
    json.EndObject();
  } else {
    line.Append(fmt::format("{} {}: ", when, level));
    for (const char byte : message) {
      static_cast<unsigned char>(byte) < ' ' ? line.Append(fmt::format("\\x{:02x}", byte)) : line.Append(byte);
    }
    for (const LogField& field : fields) {
      line.Append(fmt::format(" {}=", field.name));
      JsonWriter json(line);
      WriteValue(json, field);
    }
  }
  line.Append('\n');
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace manx
