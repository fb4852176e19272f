#include "load/remote/remote_generator.h"

#include "events/ingest/server_client.h"
#include "load/remote/wire.h"
#include "net/http_client.h"
#include "net/telemetry/trace.h"

namespace manx::load {
namespace {

std::string ComplaintIn(const net::HttpReply& reply) {
  return events::ManxMessage(reply).value_or(fmt::format("it answered {}", reply.status));
}

class RemoteGenerator final : public Generator {
 public:
  RemoteGenerator(std::string address, std::string key) : address_(std::move(address)), key_(std::move(key)) {
    while (address_.ends_with('/')) address_.pop_back();
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): only when memory has run out.
  ~RemoteGenerator() override {
    if (running_) std::ignore = Collect(true);
  }

  Status Prepare(const Plan& plan, Share share, std::size_t threads) {
    MANX_TRY(Call(kPreparePath, Encode(PrepareOrder{run_, plan, share, static_cast<std::uint16_t>(threads)}),
                  std::chrono::seconds(120)));
    running_ = true;
    return {};
  }

  Status Start(Instant zero) override {
    return Call(kStartPath, Encode(StartOrder{run_, zero - Instant::clock::now()})).map([](const auto&) {});
  }

  Result<Harvest> Collect(bool stop) override {
    auto harvest = Call(kCollectPath, Encode(CollectOrder{run_, stop})).and_then(Decode<Harvest>);
    running_ = harvest && !harvest->done;
    return harvest;
  }

 private:
  Result<std::string> Call(std::string_view path, const Buffer& body,
                           std::chrono::seconds timeout = std::chrono::seconds(10)) {
    auto reply = client_.Send(
        {.method = "POST",
         .url = fmt::format("{}{}{}", address_.find("://") == std::string::npos ? "http://" : "", address_, path),
         .headers = {{"Authorization", "Bearer " + key_}, {"Content-Type", "application/octet-stream"}},
         .body = body.view(),
         .timeout = timeout,
         .reply_bytes_max = kPlanBytesMax});
    if (reply && reply->status == 200) return std::move(reply->body);
    return Fail(ErrorCode::kIo, "the worker {} failed: {}", address_,
                reply ? ComplaintIn(*reply) : reply.error().message);
  }

  std::string address_;
  const std::string key_;
  const std::uint64_t run_ = net::NewSpanId();
  net::HttpClient client_;
  bool running_ = false;
};

}  // namespace

Result<std::unique_ptr<Generator>> MakeRemoteGenerator(const std::string& address, const std::string& key,
                                                       const Plan& plan, Share share, std::size_t threads) {
  auto generator = std::make_unique<RemoteGenerator>(address, key);
  MANX_TRY(generator->Prepare(plan, share, threads));
  return generator;
}

}  // namespace manx::load
