#pragma once

#include "base/limits.h"
#include "feeds/order.h"
#include "net/http.h"

namespace manx::feeds {

inline constexpr std::size_t kBodyBytesMax = std::size_t{1} << 20;

// Reads a request for a page, and confines one with a user's JWT to that user. The order points into `config`.
Result<Order> ReadOrder(const net::Request& request, const Config& config, const Limits& limits);

}  // namespace manx::feeds
