// The routes under /experiments/admin that read and change flags.
#pragma once

#include "base/limits.h"
#include "base/work_pool.h"
#include "experiments/eval/live_features.h"
#include "experiments/flags/flag_store.h"
#include "net/http.h"

namespace manx::experiments {

// Their work waits for the disk, so give them pools of their own, of one thread each: then a kill switch queues behind
// no decision and no replay of history. `store` and the pools must outlive the server.
void AddAdminRoutes(net::Router& router, FlagStore& store, const LiveFeatures& features, WorkPool& changes,
                    WorkPool& reads, const Limits& limits);

}  // namespace manx::experiments
