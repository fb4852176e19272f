// The `cluster` section of the configuration. docs/cluster.md explains each key.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cql/config.h"
#include "kafka/settings.h"
#include "postgres/config.h"

namespace manx::cluster {

struct Topics {
  // Of Manx's own making.
  [[nodiscard]] std::string Own(std::string_view name) const { return fmt::format("{}.{}", prefix, name); }

  kafka::Settings settings;
  std::string prefix = "manx";
  std::int32_t partitions = 8;
  std::map<std::string, std::string> by_stream;  // Where it is not the stream's name.
  std::set<std::string> through_flink;           // Streams.
};

struct Config {
  static Result<Config> Parse(const ConfigNode& root);

  std::vector<net::Address> peers;
  std::size_t replicas = 1;
  std::string secret;  // That peers show each other; empty on a server without keys.
  Duration staleness = std::chrono::seconds(1);
  Duration lag_max = std::chrono::minutes(1);
  std::optional<Topics> kafka;
  std::optional<cql::Config> cql;  // Never without `kafka`.
  std::optional<postgres::Config> postgres;
  // Search and media read these two themselves.
  bool has_opensearch = false;
  bool has_s3 = false;
};

struct Roles {
  // Names with commas between them.
  static Result<Roles> Parse(const std::string& text);

  // Fails when `config` gives a node with these roles nothing to do, or needs a role that it lacks.
  [[nodiscard]] Status Check(const Config& config) const;

  bool serve = true;
  bool writer = true;
  bool encoder = true;
};

}  // namespace manx::cluster
