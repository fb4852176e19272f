#include "media/service.h"

#include "base/logging.h"
#include "media/api/desk.h"
#include "media/cluster/shared_engine.h"
#include "media/engine/local_engine.h"

namespace manx::media {
namespace {

// The threads mostly wait: for the disk, or for the database and their turn at the bucket.
std::size_t DeskThreads(const Config& config, std::size_t cores) {
  return std::max<std::size_t>(2 * cores, 8) + (config.bucket ? 4 * config.transfers : 0);
}

std::unique_ptr<Engine> EngineFor(Workshop& workshop, Duties duties) {
  if (workshop.config.bucket) return NewSharedEngine(workshop, duties);
  return std::make_unique<LocalEngine>(workshop);
}

}  // namespace

struct Service::Parts {
  Parts(Config config, std::size_t cores, const Path& folder, storage::FileSystem& files, Metrics& metrics,
        Duties duties)
      : workshop(std::move(config), cores, folder, files, metrics),
        engine(EngineFor(workshop, duties)),
        // A connection has one piece of work in the queue at a time.
        pool("media", DeskThreads(workshop.config, cores),
             workshop.config.limits.connections_max + workshop.config.limits.queued_max, metrics) {}

  Workshop workshop;
  std::unique_ptr<Engine> engine;
  WorkPool pool;
  Desk desk{*engine, pool};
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
  desk.router = &router;
  for (const auto add :
       {AddCreateRoutes, AddAssemblyRoutes, AddTusRoutes, AddShelfRoutes, AddFileRoutes, AddTokenRoute})
    add(desk);
  desk.router = nullptr;
}

Status Service::Open() {
  if (const Config& config = parts_->workshop.config; !config.accounts.empty() && config.public_url.empty()) {
    LogWarning("media.public_url is not set, so the Host that an uploader sends decides the URLs in notifications");
  }
  return parts_->engine->Open();
}

void Service::Close() {
  parts_->pool.Stop();
  parts_->engine->Stop();
}

}  // namespace manx::media
