#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/bitmap.h"
#include "base/result.h"

namespace manx::search {

// What search needs of the access graph. Safe to call from any thread.
class Permissions {
 public:
  virtual ~Permissions() = default;

  // The numbers of the containers that `user` may see now. While the pointer stays the same, so does the set.
  // Fails with kUnavailable while this node cannot know.
  [[nodiscard]] virtual Result<std::shared_ptr<const Bitmap>> ContainersOf(std::string_view user,
                                                                           Blocking blocking) const = 0;

  // A container's number for the life of the process, whether or not the graph has heard of it.
  [[nodiscard]] virtual std::uint32_t NumberOf(std::string_view container) const = 0;
  // Of a member of a user's set. Valid for the life of the process.
  [[nodiscard]] virtual std::string_view NameOf(std::uint32_t container) const = 0;
};

// On whose behalf an index is read. Open indexes do not ask.
struct Caller {
  enum class Kind {
    kService,       // Names no user, so protected indexes refuse it.
    kUser,          // A service that names a user.
    kEndUser,       // Brings a JWT, so open indexes refuse it.
    kUnrestricted,  // Sees everything.
  };

  Kind kind = Kind::kService;
  std::string user;
};

}  // namespace manx::search
