// The JSON of POST /rank.
#pragma once

#include <cstddef>
#include <span>

#include "base/buffer.h"
#include "base/limits.h"
#include "base/result.h"
#include "rank/query.h"
#include "rank/rankers.h"
#include "rank/top.h"

namespace manx::rank {

inline constexpr std::size_t kCandidateColumnsMax = 256;

struct RankRequest {
  const Ranker* ranker = nullptr;
  Query query;
  std::size_t top = 0;  // At most query.size().
  bool explain = false;
};

// The result points into `rankers`, but not into `body`.
Result<RankRequest> ReadRankRequest(const Buffer& body, const Rankers& rankers, const Limits& limits);

// `inputs` have a row for each item, and are written if the request asks to explain.
Buffer WriteRankReply(const RankRequest& request, std::span<const Ranked> items, std::span<const Input> inputs);

// What a caller must send to each ranker.
Buffer DescribeRankers(const Rankers& rankers);

}  // namespace manx::rank
