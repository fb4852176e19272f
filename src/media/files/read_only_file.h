#pragma once

#include "storage/file_system.h"

namespace manx::media {

// The base of a file that is finished.
class ReadOnlyFile : public storage::File {
 public:
  Status Write(std::uint64_t /*offset*/, std::string_view /*bytes*/) final { return Refused(); }
  Status Truncate(std::uint64_t /*size*/) final { return Refused(); }
  Status Sync() final { return Refused(); }
  Status Lock() final { return Refused(); }

 private:
  static Status Refused() { return Fail(ErrorCode::kIo, "a finished file does not change"); }
};

}  // namespace manx::media
