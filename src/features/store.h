// The embedded feature store: a log for each stream, and a table for each view that derives from it.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "features/backend.h"
#include "features/writer/context.h"

namespace manx::features {

class StreamWriter;

class Store final : public Backend {
 public:
  // With no streams yet. `folder` is a data folder that the caller has claimed.
  static Result<std::unique_ptr<Store>> Create(const StoreContext& context, storage::Path folder);
  ~Store() override { Stop(); }

  Status Configure(std::shared_ptr<const StoreConfig> config, Publisher publish) override;
  Status AwaitViews() override;
  Status Close() override;
  void Stop() override;

 private:
  using Writers = std::map<std::string, std::shared_ptr<StreamWriter>>;

  Store(const StoreContext& context, storage::Path folder) : shared_(context), folder_(std::move(folder)) {}

  Status Propose(const std::shared_ptr<const StoreConfig>& config, Writers& writers);
  void Publish();
  Status EraseElsewhere(const Erasure& erasure, std::span<const std::string> handled);

  Shared shared_;
  const storage::Path folder_;

  std::mutex streams_mutex_;  // Held while a stream may be opened or closed.
  std::mutex mutex_;          // Writers' threads publish too.
  std::shared_ptr<const StoreConfig> config_;
  Publisher publish_;
  Writers writers_;
};

}  // namespace manx::features
