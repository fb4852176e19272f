#include "load/plan/template.h"

#include <algorithm>

#include "base/json_writer.h"
#include "base/number.h"
#include "base/text.h"
#include "net/http_client.h"
#include "net/syntax.h"

namespace manx::load {
namespace {

bool IsJsonNumber(std::string_view text) {
  const auto skip = [&](std::string_view any) {
    const bool found = !text.empty() && any.find(text.front()) != std::string_view::npos;
    text.remove_prefix(found ? 1 : 0);
    return found;
  };
  const auto digits = [&] {
    bool any = false;
    while (skip("0123456789")) any = true;
    return any;
  };
  skip("-");
  if (!skip("0") && !digits()) return false;
  if (skip(".") && !digits()) return false;
  if (!skip("eE")) return text.empty();
  skip("+-");
  return digits() && text.empty();
}

Result<Placeholder> ReadPlaceholder(std::string_view written, Setting setting) {
  std::string_view filter = written;
  std::string_view count = Trim(net::TakeUntil(filter, '|'));
  const bool has_count = count.find('*') != std::string_view::npos;
  std::string_view column = Trim(net::TakeUntil(count, '*'));
  Placeholder placeholder{.variable = std::string(net::TakeUntil(column, '.')), .setting = setting};
  placeholder.column = column;
  if (has_count) placeholder.count = ParseNumber<std::uint32_t>(Trim(count)).value_or(0);
  if (placeholder.count == 0 || placeholder.count > Template::kCountMax) {
    return InvalidArgument("{} needs a count from 1 to {} after its *", Quote(written), Template::kCountMax);
  }
  if (filter.empty()) return placeholder;
  if (Trim(filter) != "raw") return InvalidArgument("{} can have only `raw` after its |", Quote(written));
  if (setting == Setting::kJsonString || setting == Setting::kJsonValue) placeholder.setting = Setting::kPlain;
  if (setting == Setting::kUrl) placeholder.setting = Setting::kRawUrl;
  return placeholder;
}

}  // namespace

Result<Template> Template::Parse(std::string_view text, Setting setting) {
  Template parsed;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view ahead = text.substr(at);
    if (ahead.starts_with("{{") && IsIdentifier(Trim(ahead.substr(2, 8)).substr(0, 1))) {
      const std::size_t close = ahead.find("}}");
      if (close == std::string_view::npos) return InvalidArgument("{} lacks its closing braces", Quote(ahead));
      MANX_ASSIGN(parsed.placeholders.emplace_back(), ReadPlaceholder(ahead.substr(2, close - 2), setting));
      parsed.placeholders.back().before = std::exchange(parsed.rest, {});
      at += close + 1;
      continue;
    }
    parsed.rest += ahead.front();
    if (setting == Setting::kJsonString && ahead.starts_with('\\') && ahead.size() > 1) {
      parsed.rest += text[++at];
    } else if (ahead.starts_with('"') && (setting == Setting::kJsonString || setting == Setting::kJsonValue)) {
      setting = setting == Setting::kJsonString ? Setting::kJsonValue : Setting::kJsonString;
    }
  }
  return parsed;
}

std::string WithoutBareBytes(std::string_view target) {
  std::string escaped;
  for (const char& c : target)
    escaped += c > ' ' && c < 0x7F && c != '#' ? std::string(1, c) : net::PercentEncode({&c, 1});
  return escaped;
}

void AppendEscaped(std::string_view value, Setting setting, Buffer& out) {
  if (setting == Setting::kUrl) return out.Append(net::PercentEncode(value));
  if (setting == Setting::kRawUrl) return out.Append(WithoutBareBytes(value));
  if (setting == Setting::kPlain || setting == Setting::kHeader || IsJsonNumber(value)) return out.Append(value);
  const std::size_t start = out.size();
  JsonWriter(out).String(value);
  if (setting == Setting::kJsonValue) return;
  std::copy(out.data() + start + 1, out.data() + out.size(), out.data() + start);
  out.Truncate(out.size() - 2);
}

}  // namespace manx::load
