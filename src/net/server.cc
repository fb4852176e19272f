#include "net/server.h"

#include <unistd.h>

#include <algorithm>
#include <future>
#include <thread>
#include <vector>

#include "base/descriptors.h"
#include "base/logging.h"
#include "net/reply.h"
#include "net/shard.h"
#include "net/site.h"

namespace manx::net {
namespace {

// Descriptors that clients cannot take from the stores.
constexpr std::size_t kReservedFiles = 1024;
// Connections that are being told 503. Any beyond these are closed without a word.
constexpr std::size_t kTurnedAwayMax = 256;

void RunOn(EventLoop& loop, const std::function<void()>& task) {
  const auto packaged = std::make_shared<std::packaged_task<void()>>(task);
  auto done = packaged->get_future();
  loop.Post([packaged] { (*packaged)(); });
  done.get();
}

}  // namespace

struct Server::State {
  State(ServerOptions options, Router router, grpc::Methods grpc_methods, Metrics& metrics)
      : site(std::move(options), std::move(router), std::move(grpc_methods), metrics),
        accepted(metrics.GetCounter("manx_http_connections_accepted_total", "Connections accepted.")),
        refused(metrics.GetCounter("manx_http_connections_refused_total", "Connections over the limit.")),
        grpc_refused(metrics.GetCounter("manx_grpc_connections_refused_total", "Connections over the limit.")) {
    const std::size_t files = RaiseFileLimit();
    const std::size_t spare = files - std::min(kReservedFiles, files / 2);
    turned_away_max = std::min(kTurnedAwayMax, spare / 4);
    connections_max = std::min(site.options.limits.connections_max, spare - turned_away_max);
    if (connections_max < site.options.limits.connections_max) {
      LogWarning("the limit of {} open files leaves room for {} connections; raise it with ulimit -n", files,
                 connections_max);
    }
    MakeRoomForFiles(files - spare + turned_away_max + connections_max);
    // Streams last, and a public key opens them. The remaining tenth keeps requests, such as a kill switch, possible.
    site.event_streams_max = connections_max * 9 / 10;
    for (std::size_t i = 0; i < site.options.threads; ++i) shards.push_back(std::make_unique<Shard>(site, i));
  }

  [[nodiscard]] std::size_t Sum(std::size_t (Shard::*count)() const) const {
    std::size_t sum = 0;
    for (const auto& shard : shards) sum += std::invoke(count, shard);
    return sum;
  }

  void Accept(int descriptor, bool from_loopback) {
    const bool admitted = Sum(&Shard::admitted) < connections_max;
    (admitted ? accepted : refused).Add();
    if (!admitted && Sum(&Shard::turned_away) >= turned_away_max) {
      close(descriptor);
      return;
    }
    LeastBusyShard().Adopt(descriptor, from_loopback, admitted);
  }

  // To a gRPC client, a connection that closes at once means UNAVAILABLE.
  void AcceptGrpc(int descriptor, bool /*from_loopback*/) {
    if (Sum(&Shard::admitted) < connections_max) return LeastBusyShard().AdoptGrpc(descriptor);
    grpc_refused.Add();
    close(descriptor);
  }

  Shard& LeastBusyShard() { return **std::ranges::min_element(shards, {}, &Shard::admitted); }

  void Listen(int descriptor, Listener::Acceptor acceptor) {
    EventLoop& loop = shards.front()->loop();
    RunOn(loop,
          [&] { listeners.emplace_back(std::make_shared<Listener>(loop, descriptor, std::move(acceptor)))->Start(); });
  }

  Site site;
  Counter& accepted;
  Counter& refused;
  Counter& grpc_refused;
  std::size_t connections_max = 0;
  std::size_t turned_away_max = 0;
  std::vector<std::unique_ptr<Shard>> shards;
  Address address;
  std::optional<Address> grpc_address;
  std::vector<std::shared_ptr<Listener>> listeners;  // On the first shard's loop.
};

Result<std::unique_ptr<Server>> Server::Start(ServerOptions options, Router router, Metrics& metrics,
                                              grpc::Methods grpc_methods) {
  const bool loopback_only = !options.gate.has_keys();
  MANX_ASSIGN(const Listener::Bound bound, Listener::Bind(options.listen, loopback_only, "--listen"));
  std::optional<Listener::Bound> grpc_bound;
  if (options.grpc_listen) {
    auto tried = Listener::Bind(*options.grpc_listen, loopback_only, "--grpc-listen");
    if (!tried) close(bound.descriptor);
    MANX_ASSIGN(grpc_bound, std::move(tried));
  }
  auto state = std::make_unique<State>(std::move(options), std::move(router), std::move(grpc_methods), metrics);
  state->address = bound.address;
  state->Listen(bound.descriptor, std::bind_front(&State::Accept, state.get()));
  if (grpc_bound) {
    state->grpc_address = grpc_bound->address;
    state->Listen(grpc_bound->descriptor, std::bind_front(&State::AcceptGrpc, state.get()));
  }
  return std::unique_ptr<Server>(new Server(std::move(state)));
}

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}

Server::~Server() { Stop(); }  // NOLINT(bugprone-exception-escape): only when memory has run out.

const Address& Server::address() const { return state_->address; }

const std::optional<Address>& Server::grpc_address() const { return state_->grpc_address; }

void Server::SetReady() { state_->site.ready = true; }

void Server::Stop() {
  Site& site = state_->site;
  if (site.stopping.exchange(true)) return;
  RunOn(state_->shards.front()->loop(), [&] {
    for (const auto& listener : std::exchange(state_->listeners, {})) listener->Close();
  });

  const SteadyTime deadline = SteadyNow() + site.options.limits.drain_timeout;
  while (state_->Sum(&Shard::admitted) > 0 && SteadyNow() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  if (const std::size_t left = state_->Sum(&Shard::admitted); left > 0) {
    LogWarning("closing {} connections that did not finish within {} (limits.drain_timeout)", left,
               FormatDuration(site.options.limits.drain_timeout));
  }
  for (const auto& shard : state_->shards) shard->Stop();
  site.pool.Stop();
}

}  // namespace manx::net
