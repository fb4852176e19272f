#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "net/byte_budget.h"
#include "net/event_loop.h"
#include "net/http.h"
#include "net/refusal.h"
#include "net/reply.h"
#include "net/site.h"

namespace manx::net {

class Connection;

// Takes a request from its connection to its handler, and the reply back to the connection's loop, with gzip on
// either way. The first answer counts; later ones are ignored. The connection may close meanwhile.
class ServerExchange final : public StreamedExchange, public std::enable_shared_from_this<ServerExchange> {
 public:
  ServerExchange(Site& site, EventLoop& loop, std::weak_ptr<Connection> connection, bool may_compress,
                 SteadyTime start);
  ~ServerExchange() override;

  [[nodiscard]] const Request& request() const override { return request_; }
  std::string RequestId() override { return trace().RequestId(); }
  void EndPhase(std::string_view name) override { timeline_.EndPhase(name); }
  void Reply(Response response) override;
  void Fail(const Error& error) override;
  void ReadPiece(PieceHandler handler) override;

  // The rest is for the connection, on its loop.
  Request& incoming() { return request_; }
  [[nodiscard]] SteadyTime start() const { return timeline_.start(); }
  ByteLease& body_lease() { return body_lease_; }
  void set_route(const Route* route) { route_ = route; }

  // Runs the route's handler, once the body is unpacked.
  void Dispatch(bool gzip);
  void Refuse(Refusal refusal);
  // Nobody is left to answer.
  void Abandon() { answered_ = true; }

 private:
  Status Unpack(std::size_t bytes_max);
  void RefuseUnpacking(const Error& error);
  void RunHandler();
  [[nodiscard]] bool IsWorthCompressing(const Response& response) const;
  // These two are for whoever has set `answered_`.
  void Send(Response response);
  const Trace& trace();
  [[nodiscard]] Response Word(Refusal refusal) const;

  Site& site_;
  EventLoop& loop_;
  const std::weak_ptr<Connection> connection_;
  const bool may_compress_;
  const Route* route_ = nullptr;
  std::atomic<bool> answered_ = false;
  Request request_;
  ByteLease body_lease_;
  Timeline timeline_;
  std::optional<Trace> trace_;
};

}  // namespace manx::net
