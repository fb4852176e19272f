// Joins search to the access graph.
#pragma once

#include "access/store.h"
#include "search/permissions.h"

namespace manx::app {

class GraphPermissions final : public search::Permissions {
 public:
  // `store` must outlive this object.
  explicit GraphPermissions(const access::Store& store) : store_(store) {}

  [[nodiscard]] Result<std::shared_ptr<const Bitmap>> ContainersOf(std::string_view user,
                                                                   Blocking blocking) const override {
    return store_.ContainersOf(user, blocking);
  }

  [[nodiscard]] std::uint32_t NumberOf(std::string_view container) const override { return store_.NumberOf(container); }

  [[nodiscard]] std::string_view NameOf(std::uint32_t container) const override { return store_.NameOf(container); }

 private:
  const access::Store& store_;
};

}  // namespace manx::app
