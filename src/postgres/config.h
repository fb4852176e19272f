// The setting `cluster.postgres`. docs/postgres.md explains each key.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include "base/config_node.h"

namespace manx::postgres {

struct Config {
  // `node` is a connection string, or a map that has one as `url`.
  static Result<Config> Parse(const ConfigNode& node);

  std::string url;              // May hold a password.
  std::string schema = "manx";  // Lower-case letters, digits and underscores.
  std::size_t connections = 16;
  Duration timeout = std::chrono::seconds(5);
};

}  // namespace manx::postgres
