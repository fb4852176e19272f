#pragma once

#include <chrono>
#include <functional>

#include "media/remote/address_policy.h"
#include "net/http_client.h"

namespace manx::media {

using Sent = tl::expected<net::HttpReply, net::HttpFailure>;

// Makes one job's outbound calls, each under the address policy. Every thread keeps its connections between jobs.
class Courier {
 public:
  static constexpr int kAttemptsMax = 4;

  // `give_up` ends a call or a pause, and is the only limit on a transfer that keeps moving.
  Courier(const AddressPolicy& policy, std::function<bool()> give_up)
      : policy_(&policy), give_up_(std::move(give_up)) {}
  // For a host that the configuration names, whatever its address.
  explicit Courier(std::function<bool()> give_up) : give_up_(std::move(give_up)) {}

  // Follows no redirect.
  [[nodiscard]] Sent Send(net::HttpCall call) const;

  // Whether to try again after attempt number `attempt`, from 1, gave `sent`. If so, it first waits.
  [[nodiscard]] bool PauseToRetry(const Sent& sent, int attempt) const;

 private:
  const AddressPolicy* policy_ = nullptr;
  std::function<bool()> give_up_;
};

}  // namespace manx::media
