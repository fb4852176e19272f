#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace manx::media {

// What /search/index needs of search. Safe to call from any thread but an event loop.
class Indexes {
 public:
  virtual ~Indexes() = default;

  // Where a document names its container, as a dotted path; empty for an open index. Fails when there is no such index.
  [[nodiscard]] virtual Result<std::string> ContainerPath(std::string_view index) const = 0;

  // Returns once the document is on disk and searches find it, and says whether it replaced one. Fails unless the
  // index still has `container_path`.
  virtual Result<bool> Put(std::string_view index, std::string_view container_path, std::string_view id,
                           std::string_view source) = 0;
};

}  // namespace manx::media
