#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/result.h"

namespace manx {
class ConfigNode;
}

namespace manx::net {

// The `telemetry` section; docs/monitoring.md explains each key.
struct TelemetryConfig {
  enum class Logged { kNone, kErrors, kAll };

  static Result<TelemetryConfig> Parse(const ConfigNode& section);

  bool json_log = false;
  Logged logged = Logged::kNone;
  std::string otlp_url;  // Empty: no spans.
  std::vector<std::pair<std::string, std::string>> otlp_headers;
  std::string service_name = "manx";
  double sample = 0.01;
};

}  // namespace manx::net
