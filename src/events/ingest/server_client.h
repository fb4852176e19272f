#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/interruption.h"
#include "events/ingest/ingest.h"
#include "events/ingest/progress.h"
#include "net/http_client.h"

namespace manx::events {

// The message of a failure in Manx's form. Nothing for any other reply, which is probably a proxy's.
std::optional<std::string> ManxMessage(const net::HttpReply& reply);

// A command's calls to a server. One that meets a busy server or loses its connection is repeated, with growing pauses.
class ServerClient {
 public:
  struct Options {
    std::string command;  // Such as "ingest", for messages.
    std::string url;
    std::string key;
    int retries = IngestOptions::kRetriesDefault;
  };

  // The references must outlive the client.
  ServerClient(Options options, const Interruption& interruption, Progress& progress);

  [[nodiscard]] std::string UrlOf(std::string_view path) const;
  // The call's `url` is a path on the server. Gives the body of a 200.
  Result<std::string> Call(net::HttpCall call);
  // Whether the server may have acted on a try of the last call without our hearing of it.
  [[nodiscard]] bool in_doubt() const { return in_doubt_; }

 private:
  const Options options_;
  const Interruption& interruption_;
  Progress& progress_;
  net::HttpClient http_;
  bool reached_ = false;
  bool in_doubt_ = false;
};

}  // namespace manx::events
