#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/config_node.h"
#include "base/result.h"
#include "net/http.h"
#include "net/refusal.h"

namespace manx::net {

// Decides who may call. With keys, a request needs one with the route's scope. Without, the server listens on loopback
// only, and the one remaining danger is a web page in the user's browser: Host and Origin tell those apart.
// Either way, a user's JWT opens the routes that admit end users, and closes all that need a scope.
// Safe to call from any thread. Copies share their credentials, also after TakeCredentials().
class Gate {
 public:
  Gate();
  // Reads `keys`, `jwt` and `cors_origins`.
  static Result<Gate> Parse(const ConfigNode& root);

  [[nodiscard]] bool has_keys() const { return has_keys_; }

  // Takes `keys` and `jwt`. Both gates must have keys, or neither. A key whose rate stays keeps its count.
  void TakeCredentials(const Gate& newer);

  // Without a scope, as for an unknown path, any key will do. Fills in who the request's caller is.
  [[nodiscard]] std::optional<Refusal> Check(Request& request, std::optional<Scope> scope,
                                             bool admits_end_users = false) const;

  // Whether this is a browser's question about a request that it has yet to send, and the answer.
  static bool IsPreflight(const Request& request);
  [[nodiscard]] std::optional<Refusal> CheckPreflight(Request& request) const;
  static Response PreflightResponse(const Request& request);

  // Lets the pages of `cors_origins` read the reply.
  void AddCorsHeaders(const Request& request, Pairs& headers) const;

 private:
  struct Credentials;
  struct Shared;

  // Valid until this thread's next call.
  [[nodiscard]] const Credentials& credentials() const;
  [[nodiscard]] std::optional<Refusal> CheckWithoutKeys(const Request& request) const;
  [[nodiscard]] bool IsListed(std::string_view origin) const;
  [[nodiscard]] std::optional<Refusal> CheckOrigin(const Request& request) const;

  std::shared_ptr<Shared> shared_;
  bool has_keys_ = false;
  std::vector<std::string> origins_;
};

}  // namespace manx::net
