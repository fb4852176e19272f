#include "features/cluster/migrate/migrate.h"

#include <algorithm>

#include "base/logging.h"
#include "base/text.h"
#include "features/cluster/migrate/event_copy.h"
#include "features/cluster/migrate/tile_copy.h"
#include "features/cluster/stream_check.h"
#include "features/store.h"

namespace manx::features {
namespace {

Result<std::unique_ptr<storage::KeyValueStore>> OpenCheckpoints(const storage::Path& data) {
  return storage::KeyValueStore::Open(data / "checkpoints", [](std::string_view, std::string_view) { return false; });
}

// The streams that have a log, and their views. Retention would change the logs between two tries.
Result<StoreConfig> StoredPartOf(StoreConfig config, storage::FileSystem& files, const storage::Path& data) {
  const auto lacks = [&](const std::string& stream) { return !History::Exists(files, data / "streams" / stream); };
  for (const std::string& name : files.List(data / "streams").value_or(std::vector<std::string>())) {
    if (!lacks(name) && std::ranges::count(config.streams, name, &events::StreamConfig::name) == 0)
      LogWarning("the stream {} is not in the configuration, and is not copied", Quote(name));
  }
  std::erase_if(config.views, [&](const auto& plan) { return lacks(plan->view.stream); });
  std::erase_if(config.streams, [&](const events::StreamConfig& stream) { return lacks(stream.name); });
  for (events::StreamConfig& stream : config.streams) stream.retention.reset();
  return config;
}

// The clock as the server left it. The real one would age the tiles of a server that runs with --now.
Result<Time> LastMoment(const StoreConfig& config, storage::FileSystem& files, const storage::Path& data) {
  MANX_ASSIGN(const auto checkpoints, OpenCheckpoints(data));
  Time last;
  for (const events::StreamConfig& stream : config.streams) {
    MANX_ASSIGN(const StoredLog log, StoredLog::Open(files, data, stream));
    MANX_ASSIGN(const Time moment, log.LastMoment());
    last = std::max(last, moment);
    MANX_ASSIGN(const auto tables, ListTables(*checkpoints, stream.name));
    for (const auto& [prefix, layout, progress] : tables) {
      if (progress) last = std::max({last, progress->folded, progress->newest + Duration(1)});
    }
  }
  return last;
}

Status Checkpoint(const StoreContext& context, const std::shared_ptr<const StoreConfig>& config,
                  const storage::Path& data) {
  MANX_ASSIGN(const auto store, Store::Create(context, data));
  MANX_TRY(store->Configure(config, [](const auto&) {}));
  MANX_TRY(store->AwaitViews());
  return store->Close();
}

Status CopyStream(const ClusterContext& context, const Source& source, const StoreConfig& config, const StoredLog& log,
                  const storage::KeyValueStore& checkpoints, std::vector<storage::Copied>& report) {
  std::vector<std::shared_ptr<const Plan>> seeded;
  for (const auto& plan : config.views) {
    if (plan->view.stream != source.stream->name) continue;
    if (!Route(context.topics(), plan, source, {}).through_flink) {
      seeded.push_back(plan);
    } else if (log.complete_since() != Time::min()) {
      return Fail(ErrorCode::kConflict,
                  "Flink would build the view {} from the events alone, and retention has dropped some; take the "
                  "stream out of cluster.kafka.flink",
                  Quote(plan->view.name));
    } else {
      LogInfo("the view {} will be built from the copied events by its Flink job", Quote(plan->view.name));
    }
  }
  MANX_ASSIGN(const StreamFacts facts, CheckStream(context, source, config.views));
  MANX_ASSIGN(const EventCopy events, CopyEvents(context, source, log));
  MANX_TRY(context.database->WriteFacts(source.name, facts));
  report.push_back({fmt::format("events of {}", source.stream->name), events.in_folder, events.arrived});
  for (const auto& plan : seeded) {
    MANX_ASSIGN(report.emplace_back(), CopyTiles(context, source, plan, events, checkpoints));
  }
  return {};
}

}  // namespace

Result<std::vector<storage::Copied>> Migrate(const StoreConfig& config, const cluster::Config& cluster,
                                             const Limits& limits, storage::FileSystem& files,
                                             const storage::Path& data) {
  std::vector<storage::Copied> report;
  MANX_ASSIGN(StoreConfig part, StoredPartOf(config, files, data));
  if (part.streams.empty()) return report;
  const auto stored = std::make_shared<const StoreConfig>(std::move(part));
  MANX_ASSIGN(const Time moment, LastMoment(*stored, files, data));
  const Clock clock(moment);
  Metrics metrics;
  MANX_ASSIGN(const auto context, ClusterContext::Create(cluster, clock, limits, metrics));
  MANX_TRY(context->database->Prepare());
  MANX_TRY(Checkpoint({files, clock, metrics, limits}, stored, data));

  MANX_ASSIGN(const auto checkpoints, OpenCheckpoints(data));
  for (const events::StreamConfig& stream : config.streams) {
    if (std::ranges::count(stored->streams, stream.name, &events::StreamConfig::name) == 0) continue;
    LogInfo("copying the stream {}", Quote(stream.name));
    MANX_ASSIGN(const StoredLog log, StoredLog::Open(files, data, stream));
    const Source source(context->topics(), std::make_shared<const events::StreamConfig>(stream));
    if (const Status copied = CopyStream(*context, source, config, log, *checkpoints, report); !copied)
      return Within("the stream " + Quote(stream.name), copied.error());
  }
  return report;
}

}  // namespace manx::features
