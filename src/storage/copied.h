#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/result.h"

namespace manx::storage {

// One kind of thing that `manx migrate` copied. The copy is whole when the counts are equal.
struct Copied {
  std::string what;             // Such as "documents of posts".
  std::uint64_t in_folder = 0;  // Counted in the data folder.
  std::uint64_t arrived = 0;    // Counted afterwards by asking the back end.
};

// A part of `manx migrate` that has passed its checks. Call it once, to copy.
using PendingCopy = std::function<Result<std::vector<Copied>>()>;

}  // namespace manx::storage
