#include "net/grpc/streams.h"

#include <chrono>
#include <utility>

namespace manx::net::grpc {
namespace {

// Room for a full set of calls, and for one before it that was cancelled and has yet to leave the pool's queue.
constexpr std::size_t kRunningMax = 2 * Http2Session::kStreamsMax;

Pairs Headers(int http_status = 200) {
  return {{":status", std::to_string(http_status)},
          {"content-type", "application/grpc"},
          {"grpc-accept-encoding", "identity,gzip"}};
}

void AddStatus(const Outcome& outcome, std::chrono::nanoseconds duration, Pairs& headers) {
  const auto micros = std::chrono::duration_cast<Duration>(duration).count();
  headers.reserve(headers.size() + 3);
  headers.emplace_back("grpc-status", std::to_string(static_cast<int>(outcome.code)));
  if (!outcome.message.empty()) headers.emplace_back("grpc-message", PercentEncode(outcome.message));
  headers.emplace_back("server-timing", fmt::format("total;dur={}.{:03}", micros / 1000, micros % 1000));
}

void PutPrefix(Buffer& out, std::size_t message_bytes) {
  out.Append('\0');
  for (int shift = 24; shift >= 0; shift -= 8) out.Append(static_cast<char>(message_bytes >> shift));
}

Outcome DeadlineExceeded() { return {StatusCode::kDeadlineExceeded, "the call's deadline has passed"}; }

}  // namespace

Streams::Streams(Site& site, EventLoop& loop, CallCounts& counts)
    : site_(site),
      limits_(site.options.limits),
      loop_(loop),
      counts_(counts),
      session_(*this, limits_.header_bytes_max) {}

Streams::Stream* Streams::Find(StreamId id, State state) {
  const auto found = streams_.find(id);
  return found != streams_.end() && found->second.state == state ? &found->second : nullptr;
}

void Streams::OnOpen(StreamId id) { last_change_ = streams_.try_emplace(id, site_, id).first->second.start; }

void Streams::OnHeader(StreamId id, std::string_view name, std::string_view value) {
  if (Stream* stream = Find(id, State::kHead)) stream->request.AddHeader(name, value);
}

void Streams::OnHeadersEnd(StreamId id) {
  Stream* stream = Find(id, State::kHead);
  if (stream == nullptr) return;
  if (const auto refusal = stream->request.Admit()) return End(*stream, *refusal);
  if (const auto timeout = stream->request.timeout()) stream->interest->deadline = stream->start + *timeout;
  stream->state = State::kMessage;
  stream->pace.Start(SteadyNow());
}

void Streams::OnData(StreamId id, std::string_view bytes) {
  Stream* stream = Find(id, State::kMessage);
  if (stream == nullptr) return;
  if (const auto refusal = stream->request.AddBytes(bytes)) return End(*stream, *refusal);
  stream->pace.Credit(bytes.size(), SteadyNow());
}

void Streams::OnRequestEnd(StreamId id) {
  Stream* stream = Find(id, State::kMessage);
  if (stream == nullptr) return;
  if (const auto refusal = stream->request.End()) return End(*stream, *refusal);
  stream->state = State::kHandling;
  waiting_.push_back(id);
}

void Streams::OnClose(StreamId id) {
  const auto found = streams_.find(id);
  if (found == streams_.end()) return;
  Stream& stream = found->second;
  last_change_ = SteadyNow();
  stream.interest->cancelled = true;
  if (stream.state < State::kSending) {
    const bool late = last_change_ >= stream.interest->deadline;
    Count(stream, late ? StatusCode::kDeadlineExceeded : StatusCode::kCancelled, last_change_);
  }
  streams_.erase(found);
}

void Streams::Abandon() {
  waiting_.clear();
  while (!streams_.empty()) OnClose(streams_.begin()->first);
}

void Streams::RunNext(const std::function<ServerCall::Receiver(StreamId)>& make_receiver) {
  Stream* stream = Find(waiting_.front(), State::kHandling);
  waiting_.pop_front();
  if (stream == nullptr) return;
  const Method& method = *stream->request.method();
  if (method.watcher) return BeginWatch(*stream);
  if (running_ >= kRunningMax) {
    return End(*stream,
               {StatusCode::kUnavailable, "too many cancelled calls of this connection still wait; try again"});
  }
  ++running_;
  std::make_shared<ServerCall>(site_, loop_, method, std::move(stream->request.message()), stream->interest,
                               make_receiver(stream->id))
      ->Dispatch();
}

void Streams::Answer(StreamId id, Result<Message> reply) {
  --running_;
  Stream* stream = Find(id, State::kHandling);
  if (stream == nullptr) return;
  if (SteadyNow() >= stream->interest->deadline) return End(*stream, DeadlineExceeded());
  if (!reply) return End(*stream, Outcome::Of(reply.error()));
  PutPrefix(stream->reply.first, reply->bytes.size());
  stream->reply.second = std::move(reply->bytes);
  stream->reply_lease.emplace(std::move(reply->lease));
  session_.Respond(id, Headers(), &stream->reply);
  End(*stream, {});
}

void Streams::BeginWatch(Stream& stream) {
  const Status unpacked = Unpack(stream.request.message(), RequestBytesMax(site_, *stream.request.method()));
  if (!unpacked) return End(stream, Outcome::Of(unpacked.error()));
  stream.state = State::kWatching;
  TellWatcher(stream);
}

void Streams::TellWatcher(Stream& stream) {
  // Read before the watcher reads them, so that a change in between is not missed.
  stream.ready_when_told = site_.ready;
  const bool stopping = site_.stopping;
  auto message = stream.request.method()->watcher(stream.request.message().bytes.view());
  if (!message) return End(stream, Outcome::Of(message.error()));
  const bool is_first = stream.reply.first.empty();
  if (is_first || message->view() != stream.last_told.view()) {
    PutPrefix(stream.reply.first, message->size());
    stream.reply.first.Append(message->view());
    stream.last_told = std::move(*message);
    is_first ? session_.Respond(stream.id, Headers(), &stream.reply) : session_.Resume(stream.id);
  }
  if (stopping) End(stream, {StatusCode::kUnavailable, "the server is stopping"});
}

void Streams::Count(const Stream& stream, StatusCode code, SteadyTime now) {
  const Method* method = stream.request.method();
  counts_.Add(method, code, now - stream.start);
  Trace trace = site_.telemetry().Identify(stream.request.head());
  if (!site_.telemetry().Wants(trace, code != StatusCode::kOk)) return;
  const bool failed =
      code == StatusCode::kInternal || code == StatusCode::kUnavailable || code == StatusCode::kDeadlineExceeded;
  site_.telemetry().Record({std::move(trace), "", method == nullptr ? std::string_view("none") : method->path,
                            static_cast<int>(code), failed, Timeline(stream.start), now - stream.start},
                           code != StatusCode::kOk);
}

void Streams::End(Stream& stream, const Outcome& outcome) {
  const SteadyTime now = SteadyNow();
  Count(stream, outcome.code, now);
  stream.state = State::kSending;
  stream.pace.Start(now);
  const Message unwanted = std::move(stream.request.message());
  if (stream.reply.first.empty()) {
    Pairs headers = Headers(outcome.http_status);
    AddStatus(outcome, now - stream.start, headers);
    return session_.Respond(stream.id, headers, nullptr);
  }
  const auto& own_trailers = stream.request.method()->trailers;
  AddStatus(outcome, now - stream.start,
            stream.reply.trailers.emplace(own_trailers ? own_trailers(stream.start) : Pairs()));
  session_.Resume(stream.id);
}

void Streams::Sweep(SteadyTime now) {
  for (auto& [id, stream] : streams_) SweepOne(stream, now);
}

void Streams::SweepOne(Stream& stream, SteadyTime now) {
  const bool late = now >= stream.interest->deadline;
  switch (stream.state) {
    case State::kHead:
      // No other frame may come in the middle of headers, so the whole connection is stuck.
      if (now - stream.start >= limits_.header_timeout) session_.Terminate();
      return;
    case State::kMessage:
      if (late) return End(stream, DeadlineExceeded());
      if (!stream.pace.IsBehind(now)) return;
      return End(stream, {StatusCode::kDeadlineExceeded,
                          fmt::format("the message fell {} behind a rate of {} bytes a second (limits.body_timeout)",
                                      FormatDuration(limits_.body_timeout), limits_.bytes_per_second_min)});
    case State::kHandling:
      if (late) End(stream, DeadlineExceeded());
      return;
    case State::kWatching:
      if (late) return End(stream, DeadlineExceeded());
      if (site_.stopping || site_.ready != stream.ready_when_told) TellWatcher(stream);
      return;
    case State::kSending:
      stream.pace.Credit(stream.reply.bytes_sent - stream.bytes_credited, now);
      stream.bytes_credited = stream.reply.bytes_sent;
      if (!late && !stream.pace.IsBehind(now)) return;
      if (!late) site_.slow_readers.Add();
      stream.state = State::kCancelled;
      return session_.Cancel(stream.id);
    case State::kCancelled:
      return;
  }
}

}  // namespace manx::net::grpc
