// The experiments service: flags, the SDKs' routes, exposures and results, joined.
#pragma once

#include <memory>

#include "base/clock.h"
#include "base/limits.h"
#include "base/metrics.h"
#include "base/result.h"
#include "base/work_pool.h"
#include "experiments/config.h"
#include "experiments/eval/live_features.h"
#include "experiments/results/event_stream.h"
#include "net/http.h"
#include "storage/file_system.h"

namespace manx::postgres {
class Database;
}  // namespace manx::postgres

namespace manx::experiments {

struct SdkContext;

// What it names must outlive the service.
struct ServiceContext {
  storage::FileSystem& files;
  const Clock& clock;
  const Limits& limits;
  WorkPool& pool;  // For the decisions that cannot be made on an event loop.
  Metrics& metrics;
  FindEventStream find_stream;
  const LiveFeatures& features;
  postgres::Database* database;  // Null on one machine.
};

class Service {
 public:
  // Loads the flags from `data`, a data folder that the caller has claimed.
  static Result<std::unique_ptr<Service>> Create(Config config, ServiceContext context, const storage::Path& data);
  ~Service();

  // The routes must get no request before Open() has succeeded.
  void AddRoutes(net::Router& router);

  // Begins to follow a cluster's flags, and opens the exposures and the sticky assignments. It may take a while.
  Status Open();

  // For PendingDecision.
  [[nodiscard]] const SdkContext& decisions() const;

  // Takes over the client keys and the metrics; the rest of `config` waits for a restart. Not for an event loop.
  void Reload(Config config);

  // Ends the analyses, so that the server's drain does not wait for them. Decisions go on.
  void BeginStop();

  // Writes what is queued. Call it once the server has drained and the pool has stopped.
  Status Close();

 private:
  struct State;
  explicit Service(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace manx::experiments
