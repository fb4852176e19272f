// `manx search tune`: measures one scenario against several layouts of an index on OpenSearch.
//
// Each layout is a scratch index under a prefix of its own, behind a scratch Manx that has that prefix and a copy of
// the access graph. So the scenario's paths and Manx-User need no rewriting, OpenSearch gets the very queries that it
// would in production, and no request can reach another index.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "load/command.h"
#include "search/copy/remote.h"

namespace manx::app::tune {

struct Options {
  std::string index;
  search::copy::Address on;
  search::copy::Address from;
  search::copy::Reach reach;
  std::optional<std::filesystem::path> file;
  std::optional<std::filesystem::path> definition;
  std::optional<std::filesystem::path> grants;
  std::uint64_t sample = 100'000;
  std::vector<int> shards;  // Empty for the index's own count, and two near it.
  std::vector<std::string> codecs{"default", "best_compression"};
  std::vector<std::string> concurrent{"off", "on"};
  std::vector<std::string> without;  // Each lists fields, with commas between them.
  int replicas = 0;
  load::Options load;
  bool json = false;
};

// After an interruption or a failure it prints the layouts that it had finished, and fails.
Status RunTune(const Options& options, std::size_t cores);

}  // namespace manx::app::tune
