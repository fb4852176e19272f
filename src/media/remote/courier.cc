#include "media/remote/courier.h"

#include <thread>

namespace manx::media {

using std::chrono::milliseconds;
using Kind = net::HttpFailure::Kind;

Sent Courier::Send(net::HttpCall call) const {
  // The policy judges only new connections, so a user's call must never find one that was made without it.
  thread_local net::HttpClient guarded;
  thread_local net::HttpClient trusting;
  net::HttpClient& client = policy_ == nullptr ? trusting : guarded;
  if (policy_ != nullptr)
    call.may_connect = [this](std::string_view host, const sockaddr& address) {
      return policy_->Admits(host, address);
    };
  call.cancelled = give_up_;
  call.timeout = milliseconds(0);
  call.silence_max = std::chrono::seconds(60);
  Sent sent = client.Send(call);
  if (!sent && sent.error().kind == Kind::kBarred) {
    sent.error().message = fmt::format("{} is a private address that is not in media.allow_hosts",
                                       net::ParseUrl(call.url).value_or(net::Url()).host);
  }
  return sent;
}

bool Courier::PauseToRetry(const Sent& sent, int attempt) const {
  const bool may_pass = sent ? sent->status >= 500 || sent->status == 429 || sent->status == 408
                             : sent.error().kind == Kind::kLost || sent.error().kind == Kind::kNotSent;
  if (!may_pass || attempt >= kAttemptsMax) return false;
  // 0.1, 0.4 and 1.6 seconds.
  for (int ticks = 1 << (2 * attempt - 1); ticks > 0 && !give_up_(); --ticks)
    std::this_thread::sleep_for(milliseconds(50));
  return !give_up_();
}

}  // namespace manx::media
