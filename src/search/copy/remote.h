#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "base/interruption.h"
#include "base/result.h"
#include "net/http_client.h"
#include "search/copy/raw_value.h"

namespace manx::search::copy {

// How a command reaches any of its servers.
struct Reach {
  std::string manx_key;  // Goes only to a server that asks for a key as Manx does.
  int retries = 10;
  bool insecure = false;
  std::string authorities;  // Certificates in PEM.
};

struct Address {
  std::string url;  // A Manx, with or without /search, or an OpenSearch. It may hold a login.
  std::string key;  // For this server alone: a key of Manx's, or USER:PASSWORD.
};

// An interruption does not stop the last two, which tidy up.
enum class Effort { kUntilInterrupted, kOnce, kDespiteInterruption };

// A server that speaks OpenSearch's API. A call that meets a busy server or loses its connection is repeated, with
// growing pauses. No message holds a key or a password. For one thread.
class Remote {
 public:
  struct Request {
    std::string method;
    std::string path;
    std::string_view body = {};
    bool unrestricted = false;  // It reads a protected index.
    bool repeatable = true;     // Otherwise a lost reply is kIo.
    Effort effort = Effort::kUntilInterrupted;
    std::size_t reply_bytes_max = std::size_t{32} << 20;  // Past it, kTooLarge.
  };

  // Finds out what the server is. `key_hint` says where its key comes from. `interruption` may be null.
  static Result<std::unique_ptr<Remote>> Connect(const Address& address, const Reach& reach, std::string key_hint,
                                                 const Interruption* interruption);

  // For a server that is known to be OpenSearch. `url` has no login and no final slash; `login` may be empty.
  static std::unique_ptr<Remote> OfOpenSearch(std::string url, const std::string& login, const Reach& reach,
                                              std::string key_hint);

  [[nodiscard]] bool is_manx() const { return is_manx_; }
  // Without the login.
  [[nodiscard]] const std::string& url() const { return base_; }

  // Gives a reply of any status but those that say to try again.
  Result<net::HttpReply> Send(const Request& request);
  // Gives the body of a success.
  Result<std::string> Call(const Request& request);
  // The same, for Manx's routes outside /search.
  Result<std::string> CallRoot(const Request& request);

  [[nodiscard]] Failure Refusal(const net::HttpReply& reply) const;
  // The `error` of a reply or of a bulk's item, fit for a terminal.
  [[nodiscard]] std::string Reason(RawValue error) const;
  // Waits before try number `retry` + 1. Fails with `problem` when there are no tries left, and on an interruption.
  Status Pause(int retry, std::string_view problem, Effort effort = Effort::kUntilInterrupted) const;
  [[nodiscard]] bool interrupted() const { return interruption_ != nullptr && interruption_->happened(); }

 private:
  Remote(Reach reach, std::string key_hint, const Interruption* interruption)
      : reach_(std::move(reach)), key_hint_(std::move(key_hint)), interruption_(interruption) {}

  Result<bool> Greet(const std::string& key);
  void LogIn(const std::string& secret, bool is_login);
  Result<net::HttpReply> SendTo(std::string_view base, const Request& request);
  Result<std::string> BodyOf(Result<net::HttpReply> reply) const;
  [[nodiscard]] std::string Printable(std::string text) const;

  const Reach reach_;
  const std::string key_hint_;
  const Interruption* const interruption_;
  net::HttpClient http_;
  std::string base_;
  std::string authorization_;
  std::string secret_;
  bool is_manx_ = false;
  bool reached_ = false;
};

// Makes an index's name or an id one segment of a path.
std::string PathSegment(std::string_view text);

// A line on standard error.
void Note(std::string_view line);

}  // namespace manx::search::copy
