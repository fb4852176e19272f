#include "net/server_exchange.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "base/logging.h"
#include "base/text.h"
#include "net/connection.h"
#include "net/gzip.h"
#include "net/syntax.h"

namespace manx::net {
namespace {

// Below one packet, compression saves no time.
constexpr std::size_t kCompressedBytesMin = 1400;
// A smaller reply is never refused: it may acknowledge a write, and connections_max bounds their sum.
constexpr std::size_t kUncountedReplyBytesMax = std::size_t{64} << 10;

void Compress(OutgoingReply& reply) {
  auto packed = Gzip(reply.response.body.view());
  reply.timeline.EndPhase("gzip");
  if (!packed || packed->size() >= reply.response.body.size()) return;
  reply.response.body = std::move(*packed);
  reply.response.headers.emplace_back("Content-Encoding", "gzip");
  reply.response.headers.emplace_back("Vary", "Accept-Encoding");
}

void Deliver(EventLoop& loop, const std::weak_ptr<Connection>& connection, OutgoingReply&& reply) {
  if (loop.IsCurrent()) {
    if (const auto open = connection.lock()) open->Send(std::move(reply));
    return;
  }
  loop.Post([&loop, connection, moved = std::make_shared<OutgoingReply>(std::move(reply))] {
    Deliver(loop, connection, std::move(*moved));
  });
}

}  // namespace

ServerExchange::ServerExchange(Site& site, EventLoop& loop, std::weak_ptr<Connection> connection, bool may_compress,
                               SteadyTime start)
    : site_(site),
      loop_(loop),
      connection_(std::move(connection)),
      may_compress_(may_compress),
      body_lease_(site.bodies),
      timeline_(start) {}

ServerExchange::~ServerExchange() {  // NOLINT(bugprone-exception-escape): only when memory has run out.
  if (!answered_) Refuse({500, "internal error: the request was dropped without an answer"});
}

void ServerExchange::Reply(Response response) {
  if (!answered_.exchange(true)) Send(std::move(response));
}

void ServerExchange::Send(Response response) {
  ByteLease lease(site_.replies);
  if (response.body.size() > kUncountedReplyBytesMax && !lease.Grow(response.body.size())) {
    response =
        Word({503, "replies that wait for slow readers fill their memory (limits.replies_bytes_max); try again"});
  }
  // Each loop may pass this by one, since a stream counts only once its head is sent.
  if (response.events && std::cmp_greater_equal(site_.event_streams.value(), site_.event_streams_max)) {
    response = Word({503, "event streams fill nine tenths of the connections (limits.connections_max); try again"});
  }
  site_.options.gate.AddCorsHeaders(request_, response.headers);
  const bool compress = IsWorthCompressing(response);
  OutgoingReply reply{std::move(response), timeline_, route_, request_.method == "HEAD", std::move(lease), trace()};

  if (compress && reply.response.body.size() > kInlineGzipBytesMax) {
    const auto moved = std::make_shared<OutgoingReply>(std::move(reply));
    const Status queued = site_.pool.Submit([&loop = loop_, connection = connection_, moved] {
      Compress(*moved);
      Deliver(loop, connection, std::move(*moved));
    });
    if (!queued) Deliver(loop_, connection_, std::move(*moved));
    return;
  }
  if (compress) Compress(reply);
  Deliver(loop_, connection_, std::move(reply));
}

void ServerExchange::Fail(const Error& error) { Refuse({HttpStatus(error.code), error.message}); }

void ServerExchange::Refuse(Refusal refusal) {
  const bool is_first = !answered_.exchange(true);
  if (refusal.status == 500) {
    std::vector<LogField> fields;
    if (is_first) fields.push_back({"request_id", trace().RequestId()});
    // A path may be a secret.
    WriteLog(
        "warning",
        fmt::format("{} {} failed: {}", request_.method, route_ == nullptr ? "" : route_->pattern, refusal.message),
        fields);
  }
  if (is_first) Send(Word(std::move(refusal)));
}

const Trace& ServerExchange::trace() {
  if (!trace_) trace_ = site_.telemetry().Identify(request_);
  return *trace_;
}

void ServerExchange::ReadPiece(PieceHandler handler) {
  loop_.Post([self = shared_from_this(), handler = std::move(handler)] {
    // Once answered, the connection may have moved on to another request's body.
    if (self->answered_) return;
    const auto connection = self->connection_.lock();
    if (connection && !connection->closed()) return connection->ReadPiece(self, handler);
    self->Abandon();
    handler(manx::Fail(ErrorCode::kUnavailable, "the connection has closed"));
  });
}

void ServerExchange::Dispatch(bool gzip) {
  EndPhase("read");
  request_.started = timeline_.start();
  if (!gzip || request_.body.empty()) return RunHandler();

  const std::size_t bytes_max = site_.BodyBytesMax(*route_);
  if (request_.body.size() <= kInlineGzipBytesMax) {
    const Status unpacked = Unpack(std::min(bytes_max, kInlineUnpackedBytesMax));
    if (unpacked) return RunHandler();
    if (unpacked.error().code != ErrorCode::kTooLarge) return RefuseUnpacking(unpacked.error());
  }
  const auto self = shared_from_this();
  Offload(site_.pool, self, [self, bytes_max] {
    if (const Status unpacked = self->Unpack(bytes_max); !unpacked) return self->RefuseUnpacking(unpacked.error());
    self->loop_.Post([self] { self->RunHandler(); });
  });
}

Status ServerExchange::Unpack(std::size_t bytes_max) {
  auto plain = Gunzip(request_.body.view(), bytes_max, body_lease_);
  EndPhase("gunzip");
  if (!plain) return Failure(std::move(plain.error()));
  body_lease_.Shrink(request_.body.size());
  request_.body = std::move(*plain);
  return {};
}

void ServerExchange::RefuseUnpacking(const Error& error) {
  if (error.code == ErrorCode::kTooLarge)
    return Refuse(BodyTooLarge(site_.BodyBytesMax(*route_), site_.options.limits));
  if (error.code == ErrorCode::kOverloaded) return Refuse(NoRoomForBody());
  Refuse({400, fmt::format("Content-Encoding says gzip, but the body is not: {}", error.message)});
}

void ServerExchange::RunHandler() {
  try {
    route_->handler ? route_->handler(shared_from_this()) : route_->streamed_handler(shared_from_this());
  } catch (const std::exception& exception) {
    Refuse({500, fmt::format("internal error: {}", exception.what())});
  }
}

bool ServerExchange::IsWorthCompressing(const Response& response) const {
  return may_compress_ && response.body.size() >= kCompressedBytesMin &&
         (response.content_type.starts_with("text/") || response.content_type.find("json") != std::string_view::npos) &&
         AcceptsGzip(request_.Header("Accept-Encoding"));
}

Response ServerExchange::Word(Refusal refusal) const {
  Response response = site_.router().ErrorStyleOf(request_.path)(refusal.status, refusal.message);
  std::ranges::move(refusal.headers, std::back_inserter(response.headers));
  return response;
}

}  // namespace manx::net
