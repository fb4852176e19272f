#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "base/buffer.h"
#include "base/result.h"
#include "net/http.h"
#include "net/http_client.h"

namespace manx::net {

// A POST that is under way while its thread does other things. That thread alone uses it, and keeps the connection
// for its next. Waiting for one moves all of the thread's along. It uses no proxy. Not for event loops.
class PendingPost {
 public:
  static constexpr std::size_t kReplyBytesMax = std::size_t{1} << 30;

  // It connects to `address`, whatever host `url` names. The headers must hold no line breaks.
  PendingPost(const std::string& url, const std::string& address, const Pairs& headers, Buffer body,
              std::chrono::milliseconds timeout);
  PendingPost(PendingPost&&) noexcept;
  ~PendingPost();

  // Call it once. `give_up` is asked twenty times a second. The reply has only the headers that start with "Manx-".
  // A certificate that is refused gives kForbidden.
  Result<HttpReply> Wait(const std::function<bool()>& give_up = nullptr);

 private:
  struct Transfer;
  std::unique_ptr<Transfer> transfer_;
};

}  // namespace manx::net
