#include "net/grpc/connection.h"

#include <algorithm>
#include <utility>

namespace manx::net::grpc {
namespace {

constexpr std::size_t kInputBytes = std::size_t{32} << 10;
// Frames are gathered up to this size for one write, and a buffer larger than the second is not kept between replies.
constexpr std::size_t kOutputBytesMax = std::size_t{128} << 10;
constexpr std::size_t kKeptOutputBytesMax = std::size_t{8} << 10;
// After this much, the loop's other connections have their turn.
constexpr Duration kTurnLength = std::chrono::microseconds(500);
constexpr std::size_t kTurnBytesMax = std::size_t{1} << 20;

// Calls may be on their way when the client is told to open no more. Later ones are refused, and safe to send again.
constexpr Duration kLeavingTime = std::chrono::milliseconds(100);
constexpr Duration kLingerSilence = std::chrono::seconds(1);

constexpr std::string_view kWrongPort =
    "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n"
    "this port speaks gRPC, over HTTP/2; HTTP/1.1 is served at the address of --listen\n";

}  // namespace

Connection::Connection(Site& site, EventLoop& loop, CallCounts& counts, int descriptor, OnClose on_close)
    : site_(site),
      limits_(site.options.limits),
      loop_(loop),
      on_close_(std::move(on_close)),
      socket_(loop, descriptor),
      streams_(site, loop, counts),
      session_(streams_.session()),
      output_pace_(limits_) {
  if (const auto& tls = site.options.tls)
    socket_.Encrypt(std::make_unique<TlsSession>(*tls, TlsSession::Protocol::kHttp2, descriptor));
}

void Connection::Read() {
  if (std::exchange(reading_, true)) return;
  socket_.Read({input_.Prepare(kInputBytes), kInputBytes}, shared_from_this());
}

void Connection::OnRead(std::size_t bytes) {
  reading_ = false;
  if (bytes == 0) return Close();
  last_heard_ = SteadyNow();
  if (state_ == State::kLingering) {
    state_end_ = std::min(last_heard_ + kLingerSilence, linger_end_);
    return Read();
  }
  switch (session_.Receive({input_.data(), bytes})) {
    case Http2Session::Input::kFine:
      return Advance();
    case Http2Session::Input::kNotHttp2:
      socket_.Write(kWrongPort);
      return Linger();
    case Http2Session::Input::kBroken:
      return Close();
  }
}

void Connection::OnReady() {
  awaiting_room_ = false;
  Advance();
}

ServerCall::Receiver Connection::MakeReceiver(StreamId id) {
  return [weak = weak_from_this(), id](Result<Message> reply) {
    const auto self = weak.lock();
    if (!self || !self->active()) return;
    self->streams_.Answer(id, std::move(reply));
    // Replies that are ready in one turn share a write.
    if (!self->running_calls_ && !self->awaiting_room_) self->Advance();
  };
}

void Connection::Advance() {
  if (!active()) return;
  if (streams_.has_waiting() && !turn_posted_) {
    const SteadyTime turn_end = SteadyNow() + kTurnLength;
    running_calls_ = true;
    do {
      streams_.RunNext([this](StreamId id) { return MakeReceiver(id); });
    } while (streams_.has_waiting() && SteadyNow() < turn_end);
    running_calls_ = false;
  }
  if (!awaiting_room_) Flush();
  if (!active()) return;
  if (!streams_.has_waiting()) {
    if (!session_.congested()) Read();
  } else if (!std::exchange(turn_posted_, true)) {
    loop_.Post([self = shared_from_this()] {
      self->turn_posted_ = false;
      self->Advance();
    });
  }
}

void Connection::Flush() {
  // Until the client has shown that it speaks HTTP/2, it is not spoken to.
  if (!session_.greeted() && state_ == State::kOpen) return;
  if (output_.empty()) output_pace_.Start(SteadyNow());
  for (std::size_t turn_bytes = 0; turn_bytes < kTurnBytesMax;) {
    if (output_.empty() && !session_.Produce(output_, kOutputBytesMax)) return Close();
    if (output_.empty()) {
      if (output_.capacity() > kKeptOutputBytesMax) output_ = Buffer();
      if (session_.finished()) Linger();
      return;
    }
    const auto sent = socket_.Write(output_.view().substr(output_sent_));
    if (!sent) return Close();
    output_pace_.Credit(*sent, SteadyNow());
    turn_bytes += *sent;
    output_sent_ += *sent;
    if (output_sent_ < output_.size()) break;
    output_.Clear();
    output_sent_ = 0;
  }
  if (!std::exchange(awaiting_room_, true)) socket_.AwaitWritable(shared_from_this());
}

void Connection::Sweep(SteadyTime now) {
  if (state_ == State::kLingering && now >= state_end_) return Close();
  if (!active()) return;
  if (!session_.greeted() && now - streams_.last_change() >= limits_.header_timeout) return Close();
  // No word of parting could be sent before a handshake.
  if (!session_.greeted() && site_.stopping && socket_.is_encrypted()) return Close();
  SweepSession(now);
  streams_.Sweep(now);
  // The kernel reports room only once a third of its buffer is free, so look for smaller progress here.
  if (awaiting_room_) Flush();
  Advance();
  if (active() && !output_.empty() && output_pace_.IsBehind(now)) {
    site_.slow_readers.Add();
    socket_.Reset();
    Close();
  }
}

void Connection::SweepSession(SteadyTime now) {
  const bool idle = streams_.empty() && now - streams_.last_change() >= limits_.idle_timeout;
  if (state_ == State::kOpen && (site_.stopping || idle)) {
    session_.AnnounceEnd();
    state_ = State::kLeaving;
    state_end_ = now + kLeavingTime;
  } else if (state_ == State::kLeaving && now >= state_end_) {
    session_.RefuseNewStreams();
    state_ = State::kRefusing;
  } else if (!streams_.empty() && now - last_heard_ >= limits_.idle_timeout) {
    // A watcher may be silent for ever. If its machine has gone, TCP finds out only by sending.
    session_.Ping();
    last_heard_ = now;
  }
}

// Closing with bytes unread resets the connection, and the client would lose the last replies. So read on for a while.
void Connection::Linger() {
  const SteadyTime now = SteadyNow();
  state_ = State::kLingering;
  linger_end_ = now + limits_.body_timeout;
  state_end_ = std::min(now + kLingerSilence, linger_end_);
  streams_.Abandon();
  socket_.EndWrites();
  Read();
}

void Connection::Close() {
  if (std::exchange(state_, State::kClosed) == State::kClosed) return;
  socket_.Close();
  streams_.Abandon();
  on_close_(shared_from_this());
}

}  // namespace manx::net::grpc
