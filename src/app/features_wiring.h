// Joins the feature store, its streams and its rankers, and gives them their routes.
#pragma once

#include <filesystem>
#include <memory>

#include "app/config.h"
#include "base/clock.h"
#include "base/metrics.h"
#include "base/result.h"
#include "base/work_pool.h"
#include "features/catalog.h"
#include "net/http.h"

namespace manx::feeds {
struct Serving;
}

namespace manx::app {

// Reads the sections of the feature store, its rankers with their models, and the feeds, and touches nothing.
Status CheckFeatures(const ConfigNode& root);

class FeatureService {
 public:
  // Reads the same sections as CheckFeatures(), and opens nothing yet. The references must outlive the service. In a
  // cluster, each pool that waits for other machines gets `waiting_threads`.
  static Result<std::unique_ptr<FeatureService>> Create(const Config& config, cluster::Roles roles,
                                                        std::size_t waiting_threads, const Clock& clock, WorkPool& pool,
                                                        Metrics& metrics);
  virtual ~FeatureService() = default;

  // The routes must get no request before Open() has succeeded.
  virtual void AddRoutes(net::Router& router) = 0;

  // Loads the tiles from a claimed data folder, and replays the logs' tails. It may take a while.
  virtual Status Open(const std::filesystem::path& data) = 0;

  // Serves the sections of `config` from here on, or fails and changes nothing. One thread calls it, once Open() has
  // succeeded and not after Close().
  virtual Status Reload(const Config& config) = 0;

  // What is served now. Safe to call from any thread, once Open() has succeeded.
  [[nodiscard]] virtual std::shared_ptr<const features::Catalog> catalog() const = 0;
  [[nodiscard]] virtual std::shared_ptr<const feeds::Serving> serving() const = 0;

  // Finishes the accepted writes and takes a last checkpoint. Call it once the server has drained and the pool has
  // stopped, and before the server is destroyed.
  virtual Status Close() = 0;
};

}  // namespace manx::app
