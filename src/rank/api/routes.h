// POST /rank and GET /rankers.
#pragma once

#include <functional>
#include <memory>

#include "base/clock.h"
#include "base/limits.h"
#include "base/work_pool.h"
#include "net/http.h"
#include "rank/feature_source.h"
#include "rank/rankers.h"

namespace manx::cluster {
class Peers;
}

namespace manx::rank {

// Rankers, and the features whose shapes they were compiled with.
struct Serving {
  std::shared_ptr<const Rankers> rankers;
  std::shared_ptr<const FeatureSource> features;
};

// `current` is called once a request, from any thread, so that a reload can swap what is served. `clock` and `pool`
// must outlive the router; `limits` is copied. With `peers`, which may be null, they share the work.
void AddRoutes(net::Router& router, std::function<Serving()> current, const Clock& clock, const Limits& limits,
               WorkPool& pool, cluster::Peers* peers = nullptr);

}  // namespace manx::rank
