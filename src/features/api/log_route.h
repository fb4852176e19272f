#pragma once

#include <functional>
#include <memory>

#include "base/work_pool.h"
#include "features/catalog.h"
#include "net/http.h"

namespace manx::features {

// Adds the route that reads a stream's log, for `manx backfill --url` or as JSON.
void AddLogRoute(net::Router& router, std::function<std::shared_ptr<const Catalog>()> catalog, WorkPool& pool);

}  // namespace manx::features
