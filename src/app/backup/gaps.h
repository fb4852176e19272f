#pragma once

#include <vector>

#include "storage/key_value_store.h"

namespace manx::app {

// Null for a store that is absent or damaged.
struct Checkpoints {
  std::unique_ptr<const storage::KeyValueStore> streams;
  std::unique_ptr<const storage::KeyValueStore> sticky;
};

// An error for each file of the streams, the access graph and the experiments that has gone from a data folder, though
// another shows that it must be there. A file that is damaged shows nothing.
std::vector<Error> FindGaps(const storage::Path& data, const Checkpoints& checkpoints);

}  // namespace manx::app
