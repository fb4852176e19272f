#pragma once

#include "media/engine/ledger.h"

namespace manx::media {

// Jobs that are run together: one, or those that share a decode.
struct Batch {
  Lane lane;
  std::string original_id;
  std::vector<std::string> keys;
};

// Of the jobs that have come up since the last call.
std::vector<Batch> TakeBatches(Ledger& ledger);

}  // namespace manx::media
