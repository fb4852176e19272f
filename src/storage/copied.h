#pragma once

#include <cstdint>
#include <string>

namespace manx::storage {

// One kind of thing that `manx migrate` copied. The copy is whole when the counts are equal.
struct Copied {
  std::string what;             // Such as "documents of posts".
  std::uint64_t in_folder = 0;  // Counted in the data folder.
  std::uint64_t arrived = 0;    // Counted afterwards by asking the back end.
};

}  // namespace manx::storage
