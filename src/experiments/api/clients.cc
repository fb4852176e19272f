#include "experiments/api/clients.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "experiments/api/etag.h"
#include "experiments/api/payload_cipher.h"

namespace manx::experiments {
namespace {

// Stands for every key. No configured key can be spelled so.
constexpr std::string_view kAnyKey = "*";

void SetPayload(Client& client, const std::shared_ptr<const FlagState>& state) {
  client.flags_are_known = state->is_known;
  if (client.key.remote_eval) return;
  client.payload = client.key.encryption_key.empty()
                       ? std::shared_ptr<const std::string>(state, &state->payload)
                       : std::make_shared<const std::string>(EncryptedPayload(*state, client.key.encryption_key));
  client.etag = EtagOf(*client.payload);
}

void AnnounceToOfrep(net::EventChannel& channel, const FlagState& state) {
  channel.Publish("", fmt::format(R"({{"type":"refetchEvaluation","etag":"{}"}})", state.definitions.revision));
}

void Announce(const Client& client, const FlagState& state) {
  if (client.payload) {
    client.growthbook_events->Publish("features", *client.payload);
  } else {
    client.growthbook_events->Publish("features-updated", fmt::format(R"({{"dateUpdated":"{}"}})", state.date_updated));
  }
  AnnounceToOfrep(*client.ofrep_events, state);
}

}  // namespace

Clients::Clients(ClientKeys keys, bool server_has_keys, StreamTokens stream_tokens,
                 std::shared_ptr<const FlagState> state)
    : server_has_keys_(server_has_keys), keys_(std::move(keys)), state_(std::move(state)) {
  SetStreamTokens(server_has_keys, std::move(stream_tokens));
  table_.Set(std::make_shared<const Table>());
  Rebuild(true);
}

void Clients::Configure(ClientKeys keys) {
  const std::scoped_lock lock(writing_);
  keys_ = std::move(keys);
  Rebuild(false);
}

void Clients::SetStreamTokens(bool server_has_keys, StreamTokens tokens) {
  if (server_has_keys == server_has_keys_) stream_tokens_.Set(std::make_shared<const StreamTokens>(std::move(tokens)));
}

void Clients::Publish(std::shared_ptr<const FlagState> state) {
  const std::scoped_lock lock(writing_);
  state_ = std::move(state);
  Rebuild(true);
}

void Clients::Rebuild(bool flags_changed) {
  const ClientKeys keys = keys_.empty() && !server_has_keys_ ? ClientKeys{{std::string(kAnyKey), {}}} : keys_;
  Table gone = *table_.Get();
  const auto table = std::make_shared<Table>();
  std::vector<const Client*> changed;
  for (const auto& [name, key] : keys) {
    Client& client = (*table)[name];
    const auto old = gone.find(name);
    if (old != gone.end() && old->second.key == key) {
      client = std::move(gone.extract(old).mapped());
      if (!flags_changed) continue;
    } else {
      client.key = key;
      client.growthbook_events = std::make_shared<net::EventChannel>();
      client.ofrep_events = std::make_shared<net::EventChannel>();
    }
    SetPayload(client, state_);
    changed.push_back(&client);
  }
  // First, so that whoever hears of the change and asks again finds it.
  table_.Set(table);
  if (state_->is_known) {
    for (const Client* client : changed) Announce(*client, *state_);
    if (flags_changed) AnnounceToOfrep(*ofrep_events_, *state_);
  }
  for (const auto& [name, client] : gone) {
    client.growthbook_events->End();
    client.ofrep_events->End();
  }
}

std::shared_ptr<const Client> Clients::Find(std::string_view client_key) const {
  const auto table = table_.Get();
  auto found = table->find(client_key);
  if (found == table->end()) found = table->find(kAnyKey);
  if (found == table->end()) return nullptr;
  return {table, &found->second};
}

std::string Clients::TokenOf(const std::string& caller) const {
  const auto tokens = stream_tokens_.Get();
  const auto found = tokens->find(caller);
  return found == tokens->end() ? "" : found->second;  // A reload has just removed the key.
}

bool Clients::IsStreamToken(std::string_view token) const {
  const auto tokens = stream_tokens_.Get();
  return std::ranges::any_of(std::views::values(*tokens), [&](const std::string& each) {
    return each.size() == token.size() && CRYPTO_memcmp(each.data(), token.data(), token.size()) == 0;
  });
}

}  // namespace manx::experiments
