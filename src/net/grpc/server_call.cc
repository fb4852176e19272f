#include "net/grpc/server_call.h"

#include <algorithm>
#include <exception>
#include <limits>
#include <utility>

#include "base/logging.h"
#include "net/gzip.h"
#include "net/refusal.h"

namespace manx::net::grpc {
namespace {

// Health is answered whatever the budget. This is far less than over HTTP, as a connection has many calls.
constexpr std::size_t kUncountedReplyBytesMax = 256;
constexpr std::size_t kReplyBytesMax = std::numeric_limits<int>::max();

template <typename Work>
void RunFor(Call& call, const Work& work) {
  if (Status wanted = call.CheckWanted(); !wanted) return call.Answer(Failure(std::move(wanted.error())));
  try {
    work();
  } catch (const std::exception& exception) {
    call.Answer(Fail(ErrorCode::kIo, "internal error: {}", exception.what()));
  }
}

}  // namespace

void Offload(WorkPool& pool, const CallPtr& call, std::function<void()> work) {
  Status queued = pool.Submit([call, work = std::move(work)] { RunFor(*call, work); });
  if (!queued) call->Answer(Failure(std::move(queued.error())));
}

Status Unpack(Message& message, std::size_t bytes_max) {
  if (!message.gzip) return {};
  auto plain = Gunzip(message.bytes.view(), bytes_max, message.lease);
  if (!plain && plain.error().code == ErrorCode::kOverloaded) {
    return Failure(Error{ErrorCode::kOverloaded, NoRoomForBody().message});
  }
  if (!plain) return Within("the message's gzip cannot be undone", plain.error());
  message.lease.Shrink(message.bytes.size());
  message.bytes = std::move(*plain);
  message.gzip = false;
  return {};
}

ServerCall::ServerCall(Site& site, EventLoop& loop, const Method& method, Message request,
                       std::shared_ptr<const Interest> interest, Receiver receiver)
    : site_(site),
      loop_(loop),
      method_(method),
      request_(std::move(request)),
      interest_(std::move(interest)),
      receiver_(std::move(receiver)) {}

ServerCall::~ServerCall() {  // NOLINT(bugprone-exception-escape): only when memory has run out.
  if (!answered_) Answer(Fail(ErrorCode::kIo, "internal error: the call was dropped without an answer"));
}

Status ServerCall::CheckWanted() const {
  if (interest_->cancelled || SteadyNow() >= interest_->deadline) {
    return Fail(ErrorCode::kUnavailable, "the caller no longer waits for the reply");
  }
  return {};
}

void ServerCall::Dispatch() {
  if (!request_.gzip) return RunHandler();
  const std::size_t bytes_max = RequestBytesMax(site_, method_);
  if (request_.bytes.size() <= kInlineGzipBytesMax && Unpack(request_, std::min(bytes_max, kInlineUnpackedBytesMax))) {
    return RunHandler();
  }
  const auto self = shared_from_this();
  Offload(site_.pool, self, [self, bytes_max] {
    const Status unpacked = Unpack(self->request_, bytes_max);
    if (unpacked) return self->loop_.Post([self] { self->RunHandler(); });
    const bool too_large = unpacked.error().code == ErrorCode::kTooLarge;
    self->Answer(Failure(too_large ? RequestTooLarge(self->site_, self->method_) : unpacked.error()));
  });
}

void ServerCall::RunHandler() {
  RunFor(*this, [this] { method_.handler(shared_from_this()); });
}

Result<Message> ServerCall::Reserve(Buffer reply) const {
  if (reply.size() > kReplyBytesMax) {
    return Fail(ErrorCode::kTooLarge, "the reply is over protobuf's limit of 2 GiB; ask for less at a time");
  }
  ByteLease lease(site_.replies);
  if (reply.size() > kUncountedReplyBytesMax && !lease.Grow(reply.size())) {
    return Fail(ErrorCode::kOverloaded,
                "replies that wait for slow readers fill their memory (limits.replies_bytes_max); try again");
  }
  return Message{.bytes = std::move(reply), .lease = std::move(lease)};
}

void ServerCall::Answer(Result<Buffer> reply) {
  if (answered_.exchange(true)) return;
  if (!reply && reply.error().code == ErrorCode::kIo) LogWarning("{} failed: {}", method_.path, reply.error().message);
  Result<Message> message = reply ? Reserve(std::move(*reply)) : Failure(std::move(reply.error()));
  if (loop_.IsCurrent()) return receiver_(std::move(message));
  loop_.Post([receiver = std::move(receiver_), moved = std::make_shared<Result<Message>>(std::move(message))] {
    receiver(std::move(*moved));
  });
}

}  // namespace manx::net::grpc
