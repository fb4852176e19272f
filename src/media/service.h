// Media as the server wires it. docs/media-engine.md has the design.
#pragma once

#include <memory>

#include "base/metrics.h"
#include "media/config.h"
#include "media/indexes.h"
#include "net/http.h"
#include "storage/file_system.h"

namespace manx::postgres {
class Database;
}  // namespace manx::postgres

namespace manx::media {

// What this node does in a cluster.
struct Duties {
  postgres::Database* database = nullptr;  // Null on one machine.
  bool uploads = true;
  bool encodes = true;
};

class Service {
 public:
  // Touches no disk. `folder` is the service's own, within the data folder. `indexes` must outlive it.
  Service(Config config, std::size_t cores, const storage::Path& folder, storage::FileSystem& files, Metrics& metrics,
          Indexes& indexes, Duties duties);
  ~Service();

  void AddRoutes(net::Router& router);
  Status Open();
  // In a cluster, hands this node's jobs back, so that they do not wait for its last requests.
  void BeginStop();
  // Call it once the server has stopped. Assemblies that are running go on at the next start.
  void Close();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace manx::media
