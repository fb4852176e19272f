#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "postgres/database.h"

namespace manx::postgres {

// Notes which state of a data folder `manx migrate` copies, and whether it got to the end. Going by what has arrived is
// not enough: that misses what the folder has changed since, and brings back what the cluster has deleted.
class CopyMark {
 public:
  // `what` names the data, in the table and in messages. `digest` is of the folder's.
  CopyMark(Database& database, std::string what, std::string digest);

  // What Finish() was given, or nothing before that. This and Begin() fail with kConflict if another digest has begun.
  Result<std::vector<std::int64_t>> Check();
  // Before the first write.
  Status Begin();
  // `counts` is not empty.
  Status Finish(const std::vector<std::int64_t>& counts);

 private:
  Database& database_;
  const std::string what_;
  const std::string digest_;
};

}  // namespace manx::postgres
