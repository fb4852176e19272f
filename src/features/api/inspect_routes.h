#pragma once

#include <functional>
#include <memory>

#include "base/clock.h"
#include "base/limits.h"
#include "base/work_pool.h"
#include "features/catalog.h"
#include "net/http.h"

namespace manx::features {

// Adds GET /features/views and POST /features/tiles. The clock and the pool must outlive every request.
void AddInspectRoutes(net::Router& router, const std::function<std::shared_ptr<const Catalog>()>& catalog,
                      const Clock& clock, const Limits& limits, WorkPool& pool);

}  // namespace manx::features
