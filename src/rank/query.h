#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/column.h"

namespace manx::rank {

struct Input {
  std::string name;
  Column values;
};

// What a caller knows about the things to rank, with types as it sent them. Names do not repeat within a list.
struct Query {
  std::vector<Input> context;     // One row each.
  std::vector<Input> candidates;  // All of one length.

  // Of candidates that a search found. Their keys are not the caller's doing, so one that does not fit is no error: it
  // makes that view's features null.
  struct Searched {
    std::size_t count = 0;
    std::vector<Input> values;  // Named "doc.NAME" and "search.score".
  };
  std::optional<Searched> searched;

  [[nodiscard]] std::size_t size() const {
    if (searched) return searched->count;
    return candidates.empty() ? 0 : candidates[0].values.size();
  }
};

}  // namespace manx::rank
