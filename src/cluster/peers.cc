#include "cluster/peers.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/hash.h"
#include "base/logging.h"
#include "base/random.h"
#include "net/resolve.h"

namespace manx::cluster {
namespace {

constexpr const char* kIdentityPath = "/cluster/identity";
constexpr auto kAskInterval = std::chrono::milliseconds(500);
constexpr auto kAskTimeout = std::chrono::seconds(1);
// A call ends sooner if its peer stops saying who it is.
constexpr auto kCallTimeout = std::chrono::seconds(30);

}  // namespace

Peers::Peers(bool over_tls, Metrics& metrics)
    : over_tls_(over_tls),
      identity_(fmt::format("{:016x}", SplitMix(ProcessSeed()).Next())),
      live_(metrics.GetGauge("manx_peers", "Serving nodes that answer, this one included.")),
      failures_(metrics.GetCounter("manx_peer_failures_total", "Shares that this node took over from a peer.")),
      placement_(std::make_shared<const Placement>(std::vector<Placement::Node>(), 1)) {}

void Peers::Configure(const Config& config) {
  if (config_.exchange(std::make_shared<const Config>(config))) return thread_.Wake();
  thread_.Repeat("peers", [this] {
    Ask();
    return kAskInterval;
  });
}

void Peers::AddRoute(net::Router& router) const {
  router.Add({"POST", kIdentityPath, net::Scope::kRead, [this](const net::ExchangePtr& exchange) {
                exchange->Reply({.content_type = "text/plain", .body = Buffer(identity_)});
              }});
}

net::PendingPost Peers::Post(const std::string& address, std::string_view path, Buffer body,
                             std::chrono::milliseconds timeout) const {
  net::Pairs headers{{"Content-Type", "application/octet-stream"}};
  if (const auto config = config_.load(); !config->secret.empty())
    headers.emplace_back("Authorization", "Bearer " + config->secret);
  std::string origin = "http://" + address;
  if (over_tls_) {
    const auto names = names_.load();
    origin = "https://" + (names->contains(address) ? names->at(address) : address);
  }
  return {origin.append(path), address, headers, std::move(body), timeout};
}

void Peers::Ask() {
  Names names;
  for (const auto config = config_.load(); const net::Address& name : config->peers) {
    std::vector<net::Address>& known = resolved_[name.Text()];
    complaint_.Note(net::Resolve(name).map([&](std::vector<net::Address> found) { known = std::move(found); }));
    for (const net::Address& address : known) names.emplace(address.Text(), name.Text());
  }
  names_ = std::make_shared<const Names>(names);
  std::vector<net::PendingPost> calls;
  calls.reserve(names.size());
  for (const auto& [address, name] : names) calls.push_back(Post(address, kIdentityPath, {}, kAskTimeout));
  std::vector<Placement::Node> nodes;
  std::set<std::string> identities;
  for (auto call = calls.begin(); const auto& [address, name] : names) {
    const Result<net::HttpReply> reply = call++->Wait();
    if (!reply && reply.error().code == ErrorCode::kForbidden) complaint_.Note(Within(name, reply.error()));
    if (!reply) continue;
    if (reply->status == 401 || reply->status == 403)
      complaint_.Note(InvalidArgument("{} refuses this node's key", address));
    if (reply->status == 200 && identities.insert(reply->body).second)
      nodes.push_back({address, reply->body == identity_});
  }
  Place(std::move(nodes));
}

void Peers::Place(std::vector<Placement::Node> nodes) {
  const auto placed = std::make_shared<const Placement>(std::move(nodes), config_.load()->replicas);
  const auto old = placement_.exchange(placed);
  live_.Set(std::ssize(placed->nodes()));
  if (std::ranges::equal(old->nodes(), placed->nodes(), {}, &Placement::Node::address, &Placement::Node::address))
    return;
  std::string names;
  for (const auto& [address, is_self] : placed->nodes())
    names += (names.empty() ? "" : ", ") + (is_self ? "this node" : address);
  LogInfo("keys are served by {}", names);
}

std::vector<Peers::Share> Peers::Scatter(const Placement& placement, std::span<const Column* const> key,
                                         std::string_view path, const BodyOf& body_of) {
  std::vector<std::vector<std::uint32_t>> rows = placement.Split(key, salt_++);
  std::vector<Share> shares;
  shares.reserve(rows.size());
  for (const bool own : {true, false}) {
    for (std::size_t node = 0; node < rows.size(); ++node) {
      if (rows[node].empty() || placement.nodes()[node].is_self != own) continue;
      Share& share = shares.emplace_back(Share{placement.nodes()[node].address, std::move(rows[node])});
      if (!own) share.call.emplace(Post(share.address, path, body_of(share.rows), kCallTimeout));
    }
  }
  return shares;
}

std::optional<net::HttpReply> Peers::Gather(Share& share) {
  if (!share.call) return std::nullopt;
  Result<net::HttpReply> reply = share.call->Wait(
      [&] { return std::ranges::count(placement()->nodes(), share.address, &Placement::Node::address) == 0; });
  if (reply && reply->status == 200) return std::move(*reply);
  if (!reply || reply->status != 400) failures_.Add();
  if (!reply) thread_.Wake();
  return std::nullopt;
}

}  // namespace manx::cluster
