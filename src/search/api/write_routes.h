// The routes that change indexes or describe them. All of their work is done off the event loops.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>
#include <vector>

#include "search/api/endpoint.h"

namespace manx::search {

// What it names outlives the routes, which copy it.
struct WriteContext : ApiContext {
  WorkPool& writers;  // Its threads wait for the disk, so it is not the pool of the reads.
  WorkPool& jobs;     // For work that may take minutes.
  const std::atomic<bool>& stopping;
};

void AddDocumentRoutes(net::Router& router, const WriteContext& context);
void AddBulkRoutes(net::Router& router, const WriteContext& context);
// _delete_by_query, _update_by_query and _reindex.
void AddByQueryRoutes(net::Router& router, const WriteContext& context);
// Indexes, their mappings and settings, _refresh, _flush and _forcemerge.
void AddIndexRoutes(net::Router& router, const WriteContext& context);
void AddAliasRoutes(net::Router& router, const WriteContext& context);
// The root, health, _stats, _cat/indices and _usage.
void AddStatusRoutes(net::Router& router, const WriteContext& context);

// One that returns an error must not have replied.
using PooledHandler = Status (*)(const WriteContext& context, const net::ExchangePtr& exchange);

// As AddEndpoint(), but `handler` runs on `pool`, after Catalog::Sync(). The endpoint also takes OpenSearch's limits on
// waits for other nodes, such as `timeout`, which one node always meets.
void AddPooledEndpoint(net::Router& router, const WriteContext& context, WorkPool& pool, Endpoint endpoint,
                       PooledHandler handler);

// The indexes that the route's {index} names; without one, all.
Result<std::vector<IndexPtr>> IndexesOf(const Directory& directory, const net::Request& request);

Status Acknowledge(net::Exchange& exchange);

// Whole milliseconds since the request's first byte.
std::int64_t Took(const net::Request& request);

}  // namespace manx::search
