#include "net/telemetry/config.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/config_node.h"
#include "net/http_client.h"
#include "net/syntax.h"

namespace manx::net {
namespace {

// The place of the node's value among `words`; 0 when it is absent.
Result<int> ReadChoice(const ConfigNode& node, const std::vector<std::string>& words) {
  if (!node.present()) return 0;
  MANX_ASSIGN(const std::string word, node.Text());
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) return node.Invalid("expected one of {}", fmt::join(words, ", "));
  return static_cast<int>(found - words.begin());
}

Status ReadOtlp(const ConfigNode& section, TelemetryConfig& config) {
  MANX_TRY(section.AllowKeys({"url", "headers", "sample", "service_name"}));
  MANX_ASSIGN(config.otlp_url, section["url"].Text());
  const auto url = ParseUrl(config.otlp_url);
  if (!url) return section["url"].Invalid("expected a URL such as http://localhost:4318");
  if (url->path == "/" && url->text.find('?') == std::string::npos)
    config.otlp_url += config.otlp_url.ends_with('/') ? "v1/traces" : "/v1/traces";
  MANX_ASSIGN(const auto headers, section["headers"].Entries());
  for (const ConfigNode& header : headers) {
    MANX_ASSIGN(const std::string value, header.Text());
    if (!IsToken(header.key()) || !FitsHeader(value)) return header.Invalid("this cannot be sent as a header");
    config.otlp_headers.emplace_back(header.key(), value);
  }
  if (section["service_name"].present()) {
    MANX_ASSIGN(config.service_name, section["service_name"].Text());
  }
  if (!section["sample"].present()) return {};
  MANX_ASSIGN(config.sample, section["sample"].Number());
  if (config.sample < 0 || config.sample > 1) return section["sample"].Invalid("expected a share from 0 to 1");
  return {};
}

}  // namespace

Result<TelemetryConfig> TelemetryConfig::Parse(const ConfigNode& section) {
  MANX_TRY(section.AllowKeys({"log_format", "log_requests", "otlp"}));
  MANX_ASSIGN(const int format, ReadChoice(section["log_format"], {"text", "json"}));
  MANX_ASSIGN(const int logged, ReadChoice(section["log_requests"], {"none", "errors", "all"}));
  TelemetryConfig config{format == 1, static_cast<Logged>(logged)};
  if (section["otlp"].present()) MANX_TRY(ReadOtlp(section["otlp"], config));
  return config;
}

}  // namespace manx::net
