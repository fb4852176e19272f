// What each client key is served: its payload and its change streams. Safe to call from any thread.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "base/published.h"
#include "experiments/api/client_keys.h"
#include "experiments/flags/flag_state.h"
#include "net/event_channel.h"

namespace manx::experiments {

struct Client {
  ClientKey key;
  std::shared_ptr<const std::string> payload;  // Null for remote evaluation.
  std::string etag;
  bool flags_are_known = true;  // As FlagState::is_known.
  std::shared_ptr<net::EventChannel> growthbook_events;
  std::shared_ptr<net::EventChannel> ofrep_events;

  // Decisions would show in the clear what its payload hides.
  [[nodiscard]] bool may_evaluate() const { return key.encryption_key.empty(); }
};

class Clients {
 public:
  // On a server without `keys`, any client key is good until some are configured.
  Clients(ClientKeys keys, bool server_has_keys, StreamTokens stream_tokens, std::shared_ptr<const FlagState> state);

  // These two wait for readers, so keep them off the event loops. The streams of a key that is gone or changed end.
  void Configure(ClientKeys keys);
  // Of the server's reloaded keys. To add the first, or remove the last, waits for a restart.
  void SetStreamTokens(bool server_has_keys, StreamTokens tokens);
  void Publish(std::shared_ptr<const FlagState> state);

  // Null for an unknown key. Takes no lock.
  [[nodiscard]] std::shared_ptr<const Client> Find(std::string_view client_key) const;

  [[nodiscard]] bool server_has_keys() const { return server_has_keys_; }
  // `caller` names one of the server's keys that may read.
  [[nodiscard]] std::string TokenOf(const std::string& caller) const;
  [[nodiscard]] bool IsStreamToken(std::string_view token) const;
  // OFREP's change stream for callers without a client key.
  [[nodiscard]] const std::shared_ptr<net::EventChannel>& ofrep_events() const { return ofrep_events_; }

 private:
  using Table = std::map<std::string, Client, std::less<>>;

  void Rebuild(bool flags_changed);

  const bool server_has_keys_;
  Published<StreamTokens> stream_tokens_;
  const std::shared_ptr<net::EventChannel> ofrep_events_ = std::make_shared<net::EventChannel>();
  Published<Table> table_;

  std::mutex writing_;
  ClientKeys keys_;
  std::shared_ptr<const FlagState> state_;
};

}  // namespace manx::experiments
