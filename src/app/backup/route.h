#pragma once

#include <memory>

#include "base/metrics.h"
#include "base/work_pool.h"
#include "net/http.h"
#include "storage/file_system.h"

namespace manx::app {

// POST /admin/backup, which streams an archive of the data folder to one client at a time.
class BackupRoute {
 public:
  // The caller has claimed `data`. Stop the server before this goes.
  BackupRoute(storage::Path data, Metrics& metrics);

  void AddTo(net::Router& router);

 private:
  class Body;
  void Answer(net::Exchange& exchange);

  const storage::Path data_;
  Gauge& last_sent_;
  std::weak_ptr<void> sending_;  // The thread's own.
  WorkPool thread_;
};

}  // namespace manx::app
