#pragma once

#include <filesystem>
#include <optional>

#include "base/config_node.h"
#include "base/limits.h"
#include "base/result.h"
#include "cluster/config.h"
#include "net/gate.h"
#include "net/telemetry/config.h"
#include "net/tls.h"

namespace manx::app {

// The configuration file, with the server's own sections read. Services read theirs from `root`.
struct Config {
  ConfigNode root;
  Limits limits;
  net::Gate gate;
  net::TelemetryConfig telemetry;
  cluster::Config cluster;
  std::optional<net::TlsIdentity> tls;
};

// Without a file, everything has its default.
Result<Config> LoadConfig(const std::optional<std::filesystem::path>& file);

// Reads every section as `manx serve` would, and opens nothing else.
Status CheckConfig(const std::filesystem::path& file);

}  // namespace manx::app
