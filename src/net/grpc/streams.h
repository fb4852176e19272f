#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>

#include "net/event_loop.h"
#include "net/grpc/call_counts.h"
#include "net/grpc/http2_session.h"
#include "net/grpc/pace.h"
#include "net/grpc/request_reader.h"
#include "net/grpc/server_call.h"
#include "net/site.h"

namespace manx::net::grpc {

// The calls on one connection, each from its first header to its status. It reads and writes through the session and
// knows no socket. Use it only on the connection's loop.
class Streams final : private Http2Session::Events {
 public:
  Streams(Site& site, EventLoop& loop, CallCounts& counts);

  Http2Session& session() { return session_; }

  // Whole requests wait here rather than run as they are read, so one that is reset at once costs no work.
  [[nodiscard]] bool has_waiting() const { return !waiting_.empty(); }
  // If a handler runs, the receiver made for its stream must pass the reply to Answer().
  void RunNext(const std::function<ServerCall::Receiver(StreamId)>& make_receiver);
  void Answer(StreamId id, Result<Message> reply);

  // Enforces the deadlines, and tells watchers of changes.
  void Sweep(SteadyTime now);
  // Forgets every call. The session must not be used afterwards.
  void Abandon();

  [[nodiscard]] bool empty() const { return streams_.empty(); }
  // When a stream last opened or closed.
  [[nodiscard]] SteadyTime last_change() const { return last_change_; }

 private:
  enum class State { kHead, kMessage, kHandling, kWatching, kSending, kCancelled };

  struct Stream {
    Stream(Site& site, StreamId stream_id) : id(stream_id), request(site), pace(site.options.limits) {}

    const StreamId id;
    const SteadyTime start = SteadyNow();
    State state = State::kHead;
    RequestReader request;
    const std::shared_ptr<ServerCall::Interest> interest = std::make_shared<ServerCall::Interest>();
    Pace pace;  // Of the request, then of the reply.
    Http2Session::Body reply;
    std::optional<ByteLease> reply_lease;
    std::size_t bytes_credited = 0;
    bool ready_when_told = false;  // For a watcher: the server's state at its last message, and that message.
    Buffer last_told;
  };

  void OnOpen(StreamId id) override;
  void OnHeader(StreamId id, std::string_view name, std::string_view value) override;
  void OnHeadersEnd(StreamId id) override;
  void OnData(StreamId id, std::string_view bytes) override;
  void OnRequestEnd(StreamId id) override;
  void OnClose(StreamId id) override;

  // Null when the stream has closed, or is in another state.
  Stream* Find(StreamId id, State state);
  void BeginWatch(Stream& stream);
  void TellWatcher(Stream& stream);
  void SweepOne(Stream& stream, SteadyTime now);
  void Count(const Stream& stream, StatusCode code, SteadyTime now);
  // Sends the status, after the messages if there are any.
  void End(Stream& stream, const Outcome& outcome);

  Site& site_;
  const Limits& limits_;
  EventLoop& loop_;
  CallCounts& counts_;
  std::unordered_map<StreamId, Stream> streams_;
  std::deque<StreamId> waiting_;
  // Handlers that have not answered. Cancelled calls count too, or resets would get round the limit on streams.
  std::size_t running_ = 0;
  SteadyTime last_change_ = SteadyNow();
  Http2Session session_;
};

}  // namespace manx::net::grpc
