#pragma once

#include <functional>
#include <memory>

#include "features/catalog.h"

namespace manx::features {

// Where streams and views are kept: on this machine, or in Kafka and a database. One thread calls it at a time. It must
// outlive its catalogs.
class Backend {
 public:
  // Gets each catalog of one configuration: the first, and another whenever views have been built. Any thread may call
  // it, one at a time.
  using Publisher = std::function<void(std::shared_ptr<const Catalog>)>;

  virtual ~Backend() = default;

  // Serves `config` from here on. New and altered features are built in the background. Fails, having changed nothing,
  // when stored events cannot follow it.
  virtual Status Configure(std::shared_ptr<const StoreConfig> config, Publisher publish) = 0;
  // Returns once every view that this machine alone builds can be read.
  virtual Status AwaitViews() = 0;

  // Finishes the accepted writes and takes a last checkpoint. Reads go on working.
  virtual Status Close() = 0;
  // The same without the checkpoint, which loses nothing.
  virtual void Stop() = 0;
};

}  // namespace manx::features
