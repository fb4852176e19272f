// POST /feeds/{name} and GET /feeds.
#pragma once

#include <functional>
#include <memory>

#include "base/clock.h"
#include "base/limits.h"
#include "base/metrics.h"
#include "base/work_pool.h"
#include "feeds/page.h"
#include "net/http.h"

namespace manx::feeds {

// What it names must outlive the router.
struct RouteContext {
  std::function<std::shared_ptr<const Serving>()> current;  // Called once a request, from any thread.
  Sources sources;
  const Clock& clock;
  const Limits& limits;
  WorkPool& pool;
  Metrics& metrics;
};

void AddRoutes(net::Router& router, RouteContext context);

}  // namespace manx::feeds
