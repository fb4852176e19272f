#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/config_node.h"
#include "net/listener.h"

namespace manx::cql {

struct Tls {
  std::filesystem::path authorities;  // By default the system's.
  std::filesystem::path certificate;  // With `key`, for a server that asks for one.
  std::filesystem::path key;
  std::string server_name;  // What every host's certificate must name. By default its own name or address.
};

struct Config {
  static Result<Config> Parse(const ConfigNode& node);

  std::vector<net::Address> hosts;
  std::string keyspace = "manx";
  std::optional<std::int64_t> replication;  // Of a keyspace that is yet to be made.
  std::string user;
  std::string password;
  std::optional<Tls> tls;
  Duration timeout = std::chrono::seconds(5);  // The longest silence of a host.
};

}  // namespace manx::cql
