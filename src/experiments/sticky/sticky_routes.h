// The routes under /experiments/admin/sticky.
#pragma once

#include "base/limits.h"
#include "base/work_pool.h"
#include "experiments/sticky/sticky_backend.h"
#include "net/http.h"

namespace manx::experiments {

// `store` is null when sticky bucketing is off, which the routes then say. An import can hold a thread of `pool` for
// seconds, so decisions must not share it. All must outlive the server.
void AddStickyRoutes(net::Router& router, StickyBackend* store, WorkPool& pool, const Limits& limits);

}  // namespace manx::experiments
