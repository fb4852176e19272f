#pragma once

#include <chrono>
#include <functional>
#include <thread>

#include "media/common/fault.h"

namespace manx::media {

using GiveUp = std::function<bool()>;

inline bool IsOutage(const Error& error) { return error.code == ErrorCode::kUnavailable; }
inline bool IsOutage(const Fault& fault) { return fault.http_status == 503; }

// Repeats `call` while a back end is away, until `give_up` says so. Without one it calls once.
template <typename Call>
auto Patiently(const GiveUp& give_up, const Call& call) {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(250))) {
    auto result = call();
    if (result || !IsOutage(result.error()) || !give_up || give_up()) return result;
  }
}

}  // namespace manx::media
