#pragma once

#include <cstddef>
#include <string>
#include <tl/expected.hpp>

#include "base/limits.h"
#include "net/http.h"

namespace manx::net {

// A failure of the server's own, before it is worded in the route's style.
struct Refusal {
  int status;
  std::string message;
  Pairs headers = {};
};

template <typename T>
using OrRefusal = tl::expected<T, Refusal>;

inline tl::unexpected<Refusal> Refused(int status, std::string message) {
  return tl::unexpected(Refusal{status, std::move(message)});
}

// `bytes_max` is the route's limit, which need not be the configured one.
inline Refusal BodyTooLarge(std::size_t bytes_max, const Limits& limits) {
  return {413, fmt::format("the body is larger than {} bytes ({}); send it in smaller parts", bytes_max,
                           bytes_max == limits.body_bytes_max ? "limits.body_bytes_max" : "this route's limit")};
}

inline Refusal NoRoomForBody() {
  return {503, "other requests' bodies fill the memory set aside for them (limits.bodies_bytes_max); try again"};
}

}  // namespace manx::net
