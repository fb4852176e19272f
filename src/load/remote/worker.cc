#include "load/remote/worker.h"

#include <csignal>
#include <mutex>

#include "base/config_node.h"
#include "base/interruption.h"
#include "base/json_writer.h"
#include "base/logging.h"
#include "base/work_pool.h"
#include "load/remote/wire.h"
#include "net/server.h"

namespace manx::load {
namespace {

// A run ends when its command has gone. One that has not started waits for the other workers to get their plans.
constexpr std::chrono::seconds kSilenceMax{15};
constexpr std::chrono::seconds kUnstartedMax{300};
constexpr std::uint64_t kWorkersMax = 1000;

class Worker {
 public:
  explicit Worker(std::size_t cores) : cores_(cores) {}

  Result<Buffer> Prepare(PrepareOrder order) {
    const std::lock_guard lock(mutex_);
    if (generator_ && !stopped_) return Fail(ErrorCode::kConflict, "it is busy with another run");
    if (order.share.stride == 0 || order.share.stride > kWorkersMax || order.share.first >= order.share.stride)
      return InvalidArgument("its share is none of at most {}", kWorkersMax);
    MANX_ASSIGN(auto workload, Workload::Compile(std::move(order.plan)));
    LogInfo("a run against {}", OriginOf(workload->url()));
    MANX_ASSIGN(generator_, MakeLocalGenerator(std::move(workload), order.share, order.threads, cores_));
    run_ = order.run;
    started_ = stopped_ = false;
    given_up_at_ = Instant::clock::now() + kUnstartedMax;
    return Buffer();
  }

  Result<Buffer> Start(StartOrder order) {
    const std::lock_guard lock(mutex_);
    MANX_TRY(Hear(order.run));
    if (std::exchange(started_, true) || std::chrono::abs(order.until_zero) > 2 * kDurationMax)
      return InvalidArgument("the run cannot start then");
    MANX_TRY(generator_->Start(Instant::clock::now() + order.until_zero));
    return Buffer();
  }

  Result<Buffer> Collect(CollectOrder order) {
    const std::lock_guard lock(mutex_);
    MANX_TRY(Hear(order.run));
    stopped_ |= order.stop;
    MANX_ASSIGN(Harvest harvest, generator_->Collect(order.stop));
    if (harvest.done) generator_.reset();
    return Encode(std::move(harvest));
  }

  void DropAbandoned() {
    const std::lock_guard lock(mutex_);
    if (!generator_ || Instant::clock::now() < given_up_at_) return;
    if (!stopped_) LogWarning("stopping a run whose command has gone");
    generator_.reset();
  }

 private:
  Status Hear(std::uint64_t run) {
    if (!generator_ || run != run_) return Fail(ErrorCode::kConflict, "it no longer has this run");
    given_up_at_ = Instant::clock::now() + kSilenceMax;
    return {};
  }

  const std::size_t cores_;
  std::mutex mutex_;
  std::unique_ptr<Generator> generator_;
  std::uint64_t run_ = 0;
  bool started_ = false;
  bool stopped_ = false;
  Instant given_up_at_;
};

template <typename Order>
net::Route RouteTo(std::string_view path, Worker& worker, Result<Buffer> (Worker::*obey)(Order), WorkPool& pool) {
  const auto handler = [&worker, obey, &pool](const net::ExchangePtr& exchange) {
    net::Offload(pool, exchange, [&worker, obey, exchange] {
      auto body = Decode<Order>(exchange->request().body.view()).and_then([&](Order&& order) {
        return (worker.*obey)(std::move(order));
      });
      body ? exchange->Reply({.content_type = "application/octet-stream", .body = std::move(*body)})
           : exchange->Fail(body.error());
    });
  };
  return {.method = "POST", .pattern = std::string(path), .handler = handler, .body_bytes_max = 2 * kPlanBytesMax};
}

Result<net::Gate> GateFor(std::string key) {
  // The configuration's reader would look for a variable here.
  for (std::size_t at = 0; (at = key.find("${", at)) != std::string::npos; at += 3) key.insert(at, "$");
  Buffer config;
  JsonWriter json(config);
  json.BeginObject().Key("keys").BeginObject().Key("load").BeginObject().Key("secret").String(key);
  json.Key("scopes").Raw(R"(["read", "admin"])").EndObject().EndObject().EndObject();
  return ConfigNode::Parse(config.view(), "--key").and_then(net::Gate::Parse);
}

}  // namespace

Status RunWorker(const WorkerOptions& options, std::size_t cores) {
  std::signal(SIGPIPE, SIG_IGN);
  const Interruption interruption;
  MANX_ASSIGN(net::Gate gate, GateFor(options.key));
  Metrics metrics;
  Worker worker(cores);
  std::unique_ptr<net::Server> server;  // The pool holds its exchanges.
  WorkPool pool("orders", 1, 16, metrics);
  net::Router router;
  router.Add(RouteTo(kPreparePath, worker, &Worker::Prepare, pool));
  router.Add(RouteTo(kStartPath, worker, &Worker::Start, pool));
  router.Add(RouteTo(kCollectPath, worker, &Worker::Collect, pool));
  MANX_ASSIGN(server,
              net::Server::Start({.listen = options.listen, .gate = std::move(gate)}, std::move(router), metrics));
  server->SetReady();
  LogInfo("listening on http://{}", server->address().Text());
  for (; !interruption.happened(); interruption.Sleep(std::chrono::milliseconds(200))) worker.DropAbandoned();
  server->Stop();
  return {};
}

}  // namespace manx::load
