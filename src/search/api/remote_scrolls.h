// Scrolls on OpenSearch: a point in time, and a position in it that any node can go on from.
#pragma once

#include "search/api/search_run.h"

namespace manx::search {

Result<ReadReply> StartRemoteScroll(const SearchRun::Shared& shared, const net::Request& request, Stopwatch& watch);
Result<ReadReply> ContinueRemoteScroll(const SearchRun::Shared& shared, const net::Request& request, Stopwatch& watch);
Result<ReadReply> ClearRemoteScrolls(const ApiContext& context, const net::Request& request);

}  // namespace manx::search
