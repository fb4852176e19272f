#include "net/connection.h"

#include <algorithm>
#include <cstring>
#include <exception>

#include "base/check.h"
#include "net/server_exchange.h"
#include "net/shard.h"

namespace manx::net {
namespace {

// One read takes a head and a few thousand keys.
constexpr std::size_t kInputBytes = std::size_t{32} << 10;
// Content-Length is only a claim: past this, a body's memory grows with the bytes that have arrived.
constexpr std::size_t kTrustedBodyBytes = std::size_t{1} << 20;
constexpr std::size_t kPieceBytesMax = std::size_t{256} << 10;
// To read and drop this much of an unwanted body costs less than a new connection.
constexpr std::size_t kSkippedBytesMax = std::size_t{64} << 10;
// To copy this much behind the head costs less than to have the kernel gather two parts.
constexpr std::size_t kJoinedBodyBytesMax = 1024;

constexpr Duration kLingerSilence = std::chrono::seconds(5);
constexpr Duration kShortLinger = std::chrono::seconds(1);
// When the server stops, a request may already be on its way over an idle connection.
constexpr Duration kStoppingIdleTimeout = std::chrono::milliseconds(100);

Refusal NoMemoryForBody() {
  return {503, "there is no memory left for the body; try again, or send it in smaller parts"};
}

}  // namespace

Connection::Connection(Site& site, Shard& shard, int descriptor, bool from_loopback)
    : site_(site),
      limits_(site.options.limits),
      shard_(shard),
      socket_(shard.loop(), descriptor),
      may_compress_(!from_loopback || site.options.gzip_on_loopback),
      parser_(limits_.header_bytes_max),
      linger_max_(limits_.body_timeout) {
  if (const auto& tls = site.options.tls)
    socket_.Encrypt(std::make_unique<TlsSession>(*tls, TlsSession::Protocol::kHttp1, descriptor));
}

void Connection::Start() {
  Enter(State::kIdle, limits_.header_timeout);
  ReadInput();
}

void Connection::TurnAway() {
  linger_max_ = kShortLinger;
  BeginRequest();
  Refuse({503, "the server has as many connections as it may (limits.connections_max); try again"});
}

void Connection::ReadInput() {
  const std::string_view unused = input();
  if (input_used_ > 0) std::memmove(input_.data(), unused.data(), unused.size());
  input_.Truncate(unused.size());
  input_used_ = 0;
  char* room = input_.Prepare(unused.size() < kInputBytes / 2 ? kInputBytes - unused.size() : kInputBytes);
  socket_.Read({room, input_.capacity() - input_.size()}, shared_from_this());
}

void Connection::DiscardInput() {
  input_used_ = input_.size();
  ReadInput();
}

void Connection::OnRead(std::size_t bytes) {
  if (state_ == State::kStreaming) return bytes == 0 ? Close() : DiscardInput();
  if (bytes == 0) {
    if (state_ == State::kIdle || state_ == State::kLingering) return Close();
    return Refuse({400, "the connection ended in the middle of the request"});
  }
  if (state_ == State::kLingering) {
    deadline_ = std::min(SteadyNow() + kLingerSilence, linger_end_);
    return ReadInput();
  }
  if (state_ == State::kBody && !framing_.chunked) {
    body_.Extend(bytes);
    return OnBodyBytes(bytes);
  }
  input_.Extend(bytes);
  state_ == State::kBody ? ReadBody() : ReadHead();
}

void Connection::BeginRequest() {
  const SteadyTime now = SteadyNow();
  state_ = State::kHead;
  deadline_ = now + limits_.header_timeout;
  framing_ = {};
  body_patience_ = limits_.body_timeout;
  exchange_ = std::make_shared<ServerExchange>(site_, shard_.loop(), weak_from_this(), may_compress_, now);
  parser_.Begin(exchange_->incoming());
}

void Connection::ReadHead() {
  if (state_ == State::kIdle) {
    const std::size_t skipped = std::min(bytes_to_skip_, input().size());
    bytes_to_skip_ -= skipped;
    input_used_ += skipped;
    // Some clients end a body with a line break that its length leaves out.
    input_used_ += std::min(input().find_first_not_of("\r\n"), input().size());
    if (input().empty()) return ReadInput();
    BeginRequest();
  }
  auto framing = parser_.ParseHead(input());
  if (!framing) return Refuse(std::move(framing.error()));
  if (!framing->has_value()) return ReadInput();
  framing_ = **framing;
  input_used_ += framing_.head_bytes;
  Admit();
}

void Connection::Admit() {
  auto [route, refusal] = site_.Admit(exchange_->incoming(), framing_);
  route_ = route;
  exchange_->set_route(route);
  if (refusal && refusal->status == 413) return Refuse(std::move(*refusal));
  if (!refusal && shard_.Sheds(*route, exchange_->start())) {
    refusal = Refusal{503, "requests come faster than the server can answer (limits.queue_wait_max); try again"};
  }
  if (!refusal && route->handler) return BeginBody();
  state_ = State::kHandling;
  const auto exchange = std::move(exchange_);
  refusal ? exchange->Refuse(std::move(*refusal)) : exchange->Dispatch(false);
}

void Connection::ReadPiece(std::shared_ptr<ServerExchange> exchange, StreamedExchange::PieceHandler handler) {
  MANX_CHECK(state_ == State::kHandling);
  exchange_ = std::move(exchange);
  piece_handler_ = std::move(handler);
  BeginBody();
}

void Connection::BeginBody() {
  state_ = State::kBody;
  if (!BodyIsComplete()) {
    deadline_ = SteadyNow() + body_patience_;
    if (std::exchange(framing_.expects_continue, false)) {
      // A client that gets no word sends its body after a while; only half a word would do harm.
      constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";
      const auto sent = socket_.Write(kContinue);
      if ((sent != 0 || socket_.is_encrypted()) && sent != kContinue.size()) return Close();
    }
  }
  ReadBody();
}

void Connection::ReadBody() {
  const std::size_t before = body_.size();
  try {
    if (framing_.chunked) {
      auto used = parser_.ParseChunks(input(), body_);
      if (!used) return Refuse(std::move(used.error()));
      input_used_ += *used;
      const std::size_t bytes_max = site_.BodyBytesMax(*route_);
      if (parser_.chunk_bytes_announced() > bytes_max) return Refuse(BodyTooLarge(bytes_max, site_.options.limits));
    } else if (const std::string_view early = input().substr(0, framing_.body_bytes); !early.empty()) {
      BodyRoom();
      body_.Append(early);
      input_used_ += early.size();
    }
  } catch (const std::bad_alloc&) {
    return Refuse(NoMemoryForBody());
  }
  OnBodyBytes(body_.size() - before);
}

std::span<char> Connection::BodyRoom() {
  if (body_.size() == body_.capacity()) {
    const std::size_t step = piece_handler_ ? kPieceBytesMax : std::max(kTrustedBodyBytes, 3 * body_.size());
    body_.Prepare(std::min(step, framing_.body_bytes));
  }
  return {body_.data() + body_.size(), std::min(body_.capacity() - body_.size(), framing_.body_bytes)};
}

void Connection::OnBodyBytes(std::size_t bytes) {
  if (!framing_.chunked) framing_.body_bytes -= bytes;
  const bool complete = BodyIsComplete();
  if (!complete) CreditTransfer(bytes);
  if (piece_handler_) {
    if (complete || bytes > 0) {
      // The time that the handler takes over a piece is not the sender's.
      body_patience_ = deadline_ - SteadyNow();
      state_ = State::kHandling;
      return HandOver(std::move(body_));
    }
  } else if (!exchange_->body_lease().Grow(bytes)) {
    return Refuse(NoRoomForBody());
  } else if (complete) {
    state_ = State::kHandling;
    const auto exchange = std::move(exchange_);
    exchange->incoming().body = std::move(body_);
    return exchange->Dispatch(framing_.gzip);
  }
  if (framing_.chunked) return ReadInput();
  std::span<char> room;
  try {
    room = BodyRoom();
  } catch (const std::bad_alloc&) {
    return Refuse(NoMemoryForBody());
  }
  socket_.Read(room, shared_from_this());
}

bool Connection::BodyIsComplete() const { return framing_.chunked ? parser_.chunks_done() : framing_.body_bytes == 0; }

void Connection::HandOver(Result<Buffer> piece) {
  const auto exchange = std::move(exchange_);
  try {
    std::exchange(piece_handler_, nullptr)(std::move(piece));
  } catch (const std::exception& exception) {
    exchange->Refuse({500, fmt::format("internal error: {}", exception.what())});
  }
}

void Connection::Refuse(Refusal refusal) {
  socket_.Cancel();
  state_ = State::kHandling;
  framing_.keep_alive = false;
  client_may_send_ = true;
  const auto exchange = std::move(exchange_);
  const auto handler = std::exchange(piece_handler_, nullptr);
  const Error error{refusal.status == 413 ? ErrorCode::kTooLarge : ErrorCode::kInvalidArgument, refusal.message};
  exchange->Refuse(std::move(refusal));
  if (handler) handler(Failure(error));
}

void Connection::Send(OutgoingReply&& reply) {
  if (state_ == State::kClosed) return;
  const bool asked_to_close = !framing_.keep_alive;
  if (!BodyIsComplete()) {
    // A read that is cut short may have taken bytes, and a client that waits for 100 Continue may send none.
    const bool can_skip = state_ != State::kBody && !framing_.chunked && !framing_.expects_continue;
    if (can_skip && framing_.body_bytes <= kSkippedBytesMax) {
      bytes_to_skip_ = framing_.body_bytes;
    } else {
      framing_.keep_alive = false;
    }
    socket_.Cancel();
    client_may_send_ = true;
  }
  if (site_.stopping || reply.response.events) framing_.keep_alive = false;
  if (!asked_to_close || !input().empty()) client_may_send_ = true;

  const SteadyTime now = SteadyNow();
  state_ = State::kWriting;
  deadline_ = now + limits_.body_timeout;
  exchange_.reset();
  piece_handler_ = nullptr;
  body_ = Buffer();
  shard_.Count(reply, now - reply.timeline.start());
  reply_head_.Clear();
  WriteHead(reply, now,
            !framing_.keep_alive ? "close"
            : framing_.http_1_0  ? "keep-alive"
                                 : "",
            !framing_.http_1_0, reply_head_);
  if (reply.body().size() <= kJoinedBodyBytesMax) {
    reply_head_.Append(reply.body());
    reply.response.body.Clear();
  }
  bytes_to_fetch_ = reply.response.source && !reply.head_only ? reply.response.source->size() : 0;
  reply_.emplace(std::move(reply));
  bytes_sent_ = 0;
  Flush();
}

void Connection::Flush() {
  const std::string_view head = reply_head_.view().substr(std::min(bytes_sent_, reply_head_.size()));
  const std::string_view body = reply_->body().substr(bytes_sent_ + head.size() - reply_head_.size());
  const auto sent = socket_.Write(head, body);
  if (!sent) return Close();
  if (*sent == head.size() + body.size()) return bytes_to_fetch_ > 0 ? FetchPiece() : EndReply();
  bytes_sent_ += *sent;
  CreditTransfer(*sent);
  socket_.AwaitWritable(shared_from_this());
}

void Connection::FetchPiece() {
  state_ = State::kHandling;
  body_patience_ = deadline_ - SteadyNow();
  reply_->response.source->ReadPiece([&loop = shard_.loop(), self = weak_from_this()](Result<Buffer> piece) {
    loop.Post([self, moved = std::make_shared<Result<Buffer>>(std::move(piece))] {
      if (const auto open = self.lock(); open && !open->closed()) open->SendPiece(std::move(*moved));
    });
  });
}

void Connection::SendPiece(Result<Buffer> piece) {
  if (!piece || piece->empty()) return Close();
  MANX_CHECK(piece->size() <= bytes_to_fetch_);
  bytes_to_fetch_ -= piece->size();
  state_ = State::kWriting;
  deadline_ = SteadyNow() + body_patience_;
  CreditTransfer(reply_->body().size() + reply_head_.size() - bytes_sent_);  // The last write.
  reply_head_.Clear();
  reply_->response.body = std::move(*piece);
  bytes_sent_ = 0;
  Flush();
}

void Connection::EndReply() {
  auto channel = reply_->head_only ? nullptr : std::move(reply_->response.events);
  reply_.reset();
  if (channel) return BeginEvents(std::move(channel));
  const bool client_may_send = std::exchange(client_may_send_, false);
  if (framing_.keep_alive) {
    Enter(State::kIdle, limits_.idle_timeout);
    if (input().empty()) return ReadInput();
    // A pipelined request takes its turn behind the other connections.
    return shard_.loop().Post([self = shared_from_this()] {
      if (self->state_ == State::kIdle) self->ReadHead();
    });
  }
  if (!client_may_send) return Close();
  // Closing with bytes unread resets the connection, and the client would lose the reply. So read on for a while.
  socket_.EndWrites();
  Enter(State::kLingering, std::min(kLingerSilence, linger_max_));
  linger_end_ = SteadyNow() + linger_max_;
  DiscardInput();
}

void Connection::Enter(State state, Duration timeout) {
  state_ = state;
  deadline_ = SteadyNow() + timeout;
}

// Each byte buys the time that it would take at the slowest allowed rate, but time cannot be saved up.
void Connection::CreditTransfer(std::size_t bytes) {
  const Duration bought(bytes * 1'000'000 / limits_.bytes_per_second_min);
  deadline_ = std::min(deadline_ + bought, SteadyNow() + limits_.body_timeout);
}

bool Connection::IsOverdue(SteadyTime now) {
  if (state_ == State::kHandling) return false;
  if (site_.stopping) {
    if (state_ == State::kIdle) deadline_ = std::min(deadline_, now + kStoppingIdleTimeout);
    if (state_ == State::kStreaming) {
      if (!events_->has_unsent()) return true;
      deadline_ = std::min(deadline_, now + kShortLinger);
    }
    if (state_ == State::kLingering) {
      linger_end_ = std::min(linger_end_, now + kShortLinger);
      deadline_ = std::min(deadline_, linger_end_);
    }
  }
  return now >= deadline_;
}

void Connection::TimeOut() {
  if (state_ == State::kStreaming) return TimeOutEvents();
  if (state_ == State::kHead || state_ == State::kBody) {
    linger_max_ = kShortLinger;
    if (state_ == State::kHead) {
      return Refuse({408, fmt::format("the headers did not arrive within {} (limits.header_timeout)",
                                      FormatDuration(limits_.header_timeout))});
    }
    return Refuse({408, fmt::format("the body fell {} behind a rate of {} bytes a second (limits.body_timeout)",
                                    FormatDuration(limits_.body_timeout), limits_.bytes_per_second_min)});
  }
  if (state_ == State::kWriting) {
    // The kernel reports room only once a third of its buffer is free, so look for smaller progress before giving up.
    socket_.Cancel();
    Flush();
    if (state_ != State::kWriting || SteadyNow() < deadline_) return;
    site_.slow_readers.Add();
    socket_.Reset();
  }
  Close();
}

void Connection::Close() {
  if (std::exchange(state_, State::kClosed) == State::kClosed) return;
  socket_.Close();
  reply_.reset();
  if (events_) EndEvents();
  if (exchange_) exchange_->Abandon();
  if (piece_handler_) HandOver(Fail(ErrorCode::kUnavailable, "the connection has closed"));
  exchange_.reset();
  shard_.Remove(shared_from_this());
}

}  // namespace manx::net
