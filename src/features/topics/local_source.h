// Feeds a stream of the embedded store from its topic, each message once.
//
// A run of messages is one record of the stream's log, and the record's key says where in the partition it ends. So
// events and places reach the disk together. A small file only spares a start the reading of the whole log.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "cluster/config.h"
#include "features/catalog.h"
#include "features/writer/context.h"
#include "kafka/publisher.h"
#include "kafka/reader.h"

namespace manx::features {

// One thread calls it at a time.
class LocalSources {
 public:
  using Current = std::function<std::shared_ptr<const Catalog>()>;

  // No broker needs to be up. `folder` is the data folder.
  static Result<std::unique_ptr<LocalSources>> Create(cluster::Topics topics, const StoreContext& context,
                                                      storage::Path folder, Current current);
  ~LocalSources();

  // Call it whenever the streams may have changed.
  void Follow();

 private:
  class Source;

  LocalSources(cluster::Topics topics, const StoreContext& context, storage::Path folder, Current current);

  const cluster::Topics topics_;
  const StoreContext context_;
  const storage::Path folder_;
  const Current current_;
  std::unique_ptr<kafka::Admin> admin_;
  std::unique_ptr<kafka::Publisher> publisher_;
  std::map<std::string, std::unique_ptr<Source>> sources_;
};

}  // namespace manx::features
