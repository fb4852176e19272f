#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "base/buffer.h"
#include "net/event_cursor.h"
#include "net/event_loop.h"
#include "net/refusal.h"
#include "net/reply.h"
#include "net/request_parser.h"
#include "net/site.h"

namespace manx::net {

class ServerExchange;
class Shard;

// One client's HTTP/1.1 connection, used only on its shard's loop. It reads a request, waits for the reply, writes it
// and only then looks at the next, so pipelined requests are answered in order and a client that does not read is not
// read from. Whenever it waits for the client it has a deadline, which the shard's sweep enforces.
class Connection final : public Socket::Owner,
                         public EventChannel::Reader,
                         public std::enable_shared_from_this<Connection> {
 public:
  Connection(Site& site, Shard& shard, int descriptor, bool from_loopback);

  // Call one of these first. TurnAway() answers 503 without waiting for a request.
  void Start();
  void TurnAway();

  // For the present exchange.
  void Send(OutgoingReply&& reply);
  void ReadPiece(std::shared_ptr<ServerExchange> exchange, StreamedExchange::PieceHandler handler);

  // While the server stops, it first shortens the waits that serve no request.
  [[nodiscard]] bool IsOverdue(SteadyTime now);
  void TimeOut();
  [[nodiscard]] bool closed() const { return state_ == State::kClosed; }
  void Close();

 private:
  enum class State { kIdle, kHead, kBody, kHandling, kWriting, kStreaming, kLingering, kClosed };

  void OnRead(std::size_t bytes) override;
  void OnReady() override { state_ == State::kStreaming ? FlushEvents() : Flush(); }
  void OnNews() override;

  [[nodiscard]] std::string_view input() const { return input_.view().substr(input_used_); }
  void ReadInput();
  // Reads only to learn when the client has left.
  void DiscardInput();

  void BeginRequest();
  void ReadHead();
  void Admit();

  void BeginBody();
  void ReadBody();
  std::span<char> BodyRoom();
  void OnBodyBytes(std::size_t bytes);
  [[nodiscard]] bool BodyIsComplete() const;
  void HandOver(Result<Buffer> piece);

  // Answers with the refusal and ends the connection.
  void Refuse(Refusal refusal);
  void Flush();
  void FetchPiece();
  void SendPiece(Result<Buffer> piece);
  void EndReply();

  void BeginEvents(std::shared_ptr<EventChannel> channel);
  void FlushEvents();
  void TimeOutEvents();
  void EndEvents();

  void Enter(State state, Duration timeout);
  void CreditTransfer(std::size_t bytes);

  Site& site_;
  const Limits& limits_;
  Shard& shard_;
  Socket socket_;
  const bool may_compress_;
  State state_ = State::kIdle;
  SteadyTime deadline_;

  Buffer input_;
  std::size_t input_used_ = 0;
  std::size_t bytes_to_skip_ = 0;  // The rest of a body that was answered unread.
  RequestParser parser_;

  // The present request. The exchange is held only while bytes are read for it.
  std::shared_ptr<ServerExchange> exchange_;
  const Route* route_ = nullptr;
  Framing framing_;  // body_bytes counts down.
  Buffer body_;
  std::chrono::nanoseconds body_patience_{};  // What is left of body_timeout, between pieces.
  StreamedExchange::PieceHandler piece_handler_;

  std::optional<OutgoingReply> reply_;
  Buffer reply_head_;
  std::size_t bytes_sent_ = 0;
  std::uint64_t bytes_to_fetch_ = 0;  // From the reply's source.
  bool client_may_send_ = false;      // Although this reply is the last.
  std::optional<EventCursor> events_;
  Duration linger_max_;
  SteadyTime linger_end_;
};

}  // namespace manx::net
