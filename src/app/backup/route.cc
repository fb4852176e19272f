#include "app/backup/route.h"

#include <utility>

#include "app/backup/archive.h"
#include "base/clock.h"
#include "base/logging.h"

namespace manx::app {
namespace {

constexpr std::size_t kQueuedMax = 64;

}  // namespace

class BackupRoute::Body final : public net::BodySource {
 public:
  Body(BackupRoute& route, std::shared_ptr<ArchiveSource> archive) : route_(route), archive_(std::move(archive)) {}

  // To remove the links is no work for an event loop.
  ~Body() override {
    std::ignore = route_.thread_.Submit([archive = std::move(archive_)] {});
  }

  [[nodiscard]] std::uint64_t size() const override { return archive_->size(); }

  void ReadPiece(std::function<void(Result<Buffer>)> deliver) override {
    const Status queued = route_.thread_.Submit([&route = route_, archive = archive_, deliver] {
      Result<Buffer> piece = archive->Next();
      if (!piece) LogWarning("a backup failed: {}", piece.error().message);
      if (archive->ended()) {
        route.sending_.reset();
        route.last_sent_.Set(std::chrono::floor<std::chrono::seconds>(Clock::MachineTime()).time_since_epoch().count());
      }
      deliver(std::move(piece));
    });
    if (!queued) deliver(Failure(queued.error()));
  }

 private:
  BackupRoute& route_;
  std::shared_ptr<ArchiveSource> archive_;
};

BackupRoute::BackupRoute(storage::Path data, Metrics& metrics)
    : data_(std::move(data)),
      last_sent_(metrics.GetGauge("manx_backup_sent_seconds", "When the last backup was sent, since the Unix epoch.")),
      thread_("backup", 1, kQueuedMax, metrics) {
  storage::Snapshot::Clear(data_);
}

void BackupRoute::AddTo(net::Router& router) {
  router.Add({"POST", "/admin/backup", net::Scope::kAdmin, [this](const net::ExchangePtr& exchange) {
                net::Offload(thread_, exchange, [this, exchange] { Answer(*exchange); });
              }});
}

void BackupRoute::Answer(net::Exchange& exchange) {
  if (!sending_.expired()) return exchange.Fail({ErrorCode::kConflict, "another backup is being sent; try again"});
  auto snapshot = storage::Snapshot::Take(data_);
  if (!snapshot) return exchange.Fail(snapshot.error());
  exchange.EndPhase("snapshot");
  auto archive = std::make_shared<ArchiveSource>(std::move(*snapshot));
  sending_ = archive;
  exchange.Reply(
      {.content_type = "application/octet-stream", .source = std::make_shared<Body>(*this, std::move(archive))});
}

}  // namespace manx::app
