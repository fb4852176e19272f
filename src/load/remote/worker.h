// manx load worker: sends shares of runs for whoever has its key, one run at a time.
#pragma once

#include <string>

#include "base/result.h"
#include "net/listener.h"

namespace manx::load {

struct WorkerOptions {
  net::Address listen{.port = 7701};
  std::string key;
};

// Until SIGTERM or Ctrl-C.
Status RunWorker(const WorkerOptions& options, std::size_t cores);

}  // namespace manx::load
