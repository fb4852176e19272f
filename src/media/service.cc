#include "media/service.h"

#include "base/logging.h"
#include "media/api/desk.h"
#include "media/cluster/shared_engine.h"
#include "media/engine/local_engine.h"

namespace manx::media {
namespace {

// The threads mostly wait, for the disk or the database.
std::size_t DeskThreads(std::size_t cores) { return std::max<std::size_t>(2 * cores, 8); }

// A connection has one piece of work in the queue at a time.
std::size_t QueuedMax(const Config& config) { return config.limits.connections_max + config.limits.queued_max; }

}  // namespace

struct Service::Parts {
  Parts(Config config, std::size_t cores, const Path& folder, storage::FileSystem& files, Metrics& metrics,
        Duties duties)
      : workshop(std::move(config), cores, folder, files, metrics),
        shared(workshop.config.bucket ? NewSharedEngine(workshop, duties) : nullptr),
        local(shared ? nullptr : std::make_unique<LocalEngine>(workshop)),
        pool("media", DeskThreads(cores), QueuedMax(workshop.config), metrics),
        bucket_pool(shared
                        ? std::make_unique<WorkPool>("media-bucket", DeskThreads(cores) + 4 * workshop.config.transfers,
                                                     QueuedMax(workshop.config), metrics)
                        : nullptr) {}

  Workshop workshop;
  const std::unique_ptr<ClusterEngine> shared;  // One of these two is null.
  const std::unique_ptr<LocalEngine> local;
  Engine& engine = shared ? static_cast<Engine&>(*shared) : *local;
  WorkPool pool;
  // For uploads and downloads, so that a slow bucket holds up no other route. Its threads bound the bucket's line.
  const std::unique_ptr<WorkPool> bucket_pool;
  Desk desk{engine, pool};
  Desk file_desk{engine, bucket_pool ? *bucket_pool : pool};
};

Service::Service(Config config, std::size_t cores, const Path& folder, storage::FileSystem& files, Metrics& metrics,
                 Indexes& indexes, Duties duties) {
  // What an embedded engine has left in the folder stays as it is.
  const Path own = config.bucket ? folder / "scratch" : folder;
  parts_ = std::make_unique<Parts>(std::move(config), cores, own, files, metrics, duties);
  parts_->workshop.indexes = &indexes;
}

Service::~Service() { Close(); }

void Service::AddRoutes(net::Router& router) {
  const auto style = [](int status, std::string_view message) {
    return JsonResponse({{"error", Fault::CodeOf(status)}, {"message", message}, {"http_code", status}}, status);
  };
  router.SetErrorStyle("/media/", style);
  router.SetErrorStyle("/assemblies", style);
  Desk& desk = parts_->desk;
  Desk& file_desk = parts_->file_desk;
  desk.router = file_desk.router = &router;
  AddCreateRoutes(file_desk);
  AddAssemblyRoutes(desk);
  AddTusRoutes(file_desk);
  AddShelfRoutes(desk);
  AddFileRoutes(file_desk);
  AddTokenRoute(desk);
  desk.router = file_desk.router = nullptr;
}

Status Service::Open() {
  if (const Config& config = parts_->workshop.config; !config.accounts.empty() && config.public_url.empty()) {
    LogWarning("media.public_url is not set, so the Host that an uploader sends decides the URLs in notifications");
  }
  return parts_->engine.Open();
}

void Service::BeginStop() {
  if (parts_->shared) parts_->shared->HandJobsBack();
}

void Service::Close() {
  if (parts_->shared) parts_->shared->CancelTransfers();
  parts_->file_desk.pool.Stop();
  parts_->pool.Stop();
  parts_->engine.Stop();
}

}  // namespace manx::media
