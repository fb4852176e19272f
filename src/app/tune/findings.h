// What a run has measured, and the forms in which it is shown.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "app/tune/scratch_cluster.h"
#include "app/tune/top_ten.h"
#include "app/tune/variant.h"

namespace manx::app::tune {

struct Row {
  Variant variant;
  std::string scratch_index;
  IndexFigures figures;  // Before any request.
  TopTenChange change;   // From the first row.
  std::uint64_t requests = 0;
  std::uint64_t errors = 0;
  load::Nanos p50{};
  load::Nanos p99{};
  load::Nanos shard_time{};    // For each request, summed over the shards.
  double peak_rate = 0;        // 0 when no rate met the requirements.
  bool peak_is_bound = false;  // Nothing higher was tried, or this machine was the limit.
};

struct Findings {
  [[nodiscard]] std::string Text() const;
  [[nodiscard]] std::string Json() const;

  std::string index;
  std::uint64_t sample_size = 0;
  std::uint64_t whole_size = 0;
  Machines machines;
  double rate = 0;
  std::vector<std::string> requirements;
  std::vector<Row> rows;
  std::vector<std::string> warnings;
};

}  // namespace manx::app::tune
