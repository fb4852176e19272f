#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <string>

#include "app/tune/command.h"
#include "base/interruption.h"
#include "search/copy/remote.h"

namespace manx::app::tune {

// A `manx serve` of this program, on loopback and behind a random key, whose indexes are those of OpenSearch under a
// prefix. It ends with this object, and with this process however that ends.
class ScratchManx {
 public:
  // Its data lies in `folder`, so the access graph passes from one to the next.
  static Result<std::unique_ptr<ScratchManx>> Start(const Options& options, const std::string& prefix,
                                                    const std::filesystem::path& folder,
                                                    const Interruption& interruption);
  ScratchManx(const ScratchManx&) = delete;
  ScratchManx& operator=(const ScratchManx&) = delete;
  ~ScratchManx();

  [[nodiscard]] const search::copy::Address& address() const { return address_; }
  [[nodiscard]] search::copy::Remote& remote() { return *remote_; }

  // `changes` is what GET /access/export gives.
  Status ImportGraph(std::string_view changes);

 private:
  ScratchManx() = default;

  Status Spawn(const Options& options, const std::filesystem::path& folder);
  Status AwaitReady(const std::filesystem::path& log, const Interruption& interruption);
  bool HasEnded();

  pid_t process_ = 0;
  search::copy::Address address_;
  std::unique_ptr<search::copy::Remote> remote_;
};

}  // namespace manx::app::tune
