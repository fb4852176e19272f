#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include "base/config_node.h"
#include "base/result.h"

namespace manx::search::opensearch {

// `cluster.opensearch`.
struct Config {
  // It reads the file that `ca` names, and connects to nothing.
  static Result<Config> Parse(const ConfigNode& node);

  std::string url;  // Without a login, and without a final slash.
  std::string prefix = "manx-";
  std::string username;
  std::string password;
  std::string authorities;                                       // Certificates in PEM; empty for the system's.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);  // Of one call.
  std::size_t connections = 32;
};

}  // namespace manx::search::opensearch
