// The search service on files in memory, called through its routes with no socket.
#pragma once

#include <string_view>

#include "base/work_pool.h"
#include "net/http.h"
#include "search/config.h"
#include "search/permissions.h"
#include "search/service.h"
#include "storage/faulty_file_system.h"

namespace manx::fuzz {

// Every user sees the container "shared", and no other.
class SearchNode final : search::Permissions {
 public:
  explicit SearchNode(storage::FaultyFileSystem& files);
  ~SearchNode() override;

  // `text` is "METHOD /target", a line break and the body. The target lacks "/search". A route that needs a scope above
  // `scope_max` is not found. Without a `user`, the caller is unrestricted.
  net::Response Ask(std::string_view text, net::Scope scope_max = net::Scope::kAdmin, std::string_view user = "");

 private:
  [[nodiscard]] Result<std::shared_ptr<const Bitmap>> ContainersOf(std::string_view user,
                                                                   Blocking blocking) const override;
  [[nodiscard]] std::uint32_t NumberOf(std::string_view container) const override { return container != "shared"; }
  [[nodiscard]] std::string_view NameOf(std::uint32_t) const override { return "shared"; }

  const std::shared_ptr<const Bitmap> visible_ = std::make_shared<const Bitmap>(Bitmap::Full(1));
  const Clock clock_;
  const Limits limits_{.queue_wait_max = Duration::max()};
  Metrics metrics_;
  WorkPool pool_{"reads", 1, 16, metrics_};
  std::unique_ptr<search::Service> service_;
  net::Router router_;
};

}  // namespace manx::fuzz
