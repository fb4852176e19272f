#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

#include "base/result.h"
#include "base/time.h"
#include "cluster/config.h"
#include "net/listener.h"

namespace manx::app {

struct ServeOptions {
  std::optional<std::filesystem::path> config;
  std::filesystem::path data = "./manx-data";
  net::Address listen;
  std::optional<net::Address> grpc_listen;
  std::size_t threads = 1;
  cluster::Roles roles;
  bool realtime = false;
  std::optional<Time> now;  // Must pass Clock::CheckRange().
};

// The cores that this process may run on, and has the quota to fill.
std::size_t UsableCores();

// Runs the server until SIGTERM or SIGINT. Call it before the process has other threads.
Status Serve(const ServeOptions& options);

}  // namespace manx::app
