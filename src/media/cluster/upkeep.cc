#include "media/cluster/upkeep.h"

#include <array>

#include "base/logging.h"

namespace manx::media {
namespace {

using postgres::Connection;
using postgres::Value;

constexpr std::size_t kBatch = 20;
constexpr std::chrono::seconds kCountPause{1};

}  // namespace

Upkeep::Upkeep(const Engine& engine, Backends& backends, Copies& copies)
    : engine_(engine), backends_(backends), copies_(copies), deletion_clock_(clock_, std::chrono::hours(1)) {}

void Upkeep::Start() {
  counter_.Start("media-counts", kCountPause, [this] { std::ignore = Count(); });
  sweeper_.Start("media-upkeep", engine_.UpkeepPause(), [this] {
    if (const Status swept = Sweep(); !swept && !IsOutage(swept.error()))
      LogWarning("expired media cannot be removed: {}", swept.error().message);
  });
}

void Upkeep::Stop() {
  stopping_ = true;
  counter_.Stop();
  sweeper_.Stop();
}

Status Upkeep::Count() {
  constexpr std::array<const char*, kQueueLanes - 1> kNames{"pictures", "transcodes", "transfers",
                                                            "disk",     "indexing",   "notifications"};
  MANX_ASSIGN(const auto rows, backends_.database.Run(R"sql(
      SELECT (SELECT count(*) FROM media_assemblies WHERE has_files AND ended = 0 AND type IS NOT NULL),
             (SELECT count(*) FROM media_jobs WHERE lane = each AND due <= now())
      FROM generate_series(0, $1 - 1) each ORDER BY each)sql",
                                                      {kNames.size()}));
  engine_.running_count().Set(rows.Int(0, 0));
  for (std::size_t lane = 0; lane < kNames.size(); ++lane) {
    backends_.workshop.metrics
        .GetGauge("manx_media_jobs_waiting", "Jobs of the whole cluster that wait for a node.",
                  {{"lane", kNames[lane]}})
        .Set(rows.Int(lane, 1));
  }
  return {};
}

Status Upkeep::Sweep() {
  // By the earlier of the two clocks, so that one node whose clock runs ahead deletes nothing too soon.
  MANX_ASSIGN(const auto rows, backends_.database.Run("SELECT (extract(epoch FROM now()) * 1000000)::bigint"));
  const std::optional<Time> own = deletion_clock_.Now();
  const auto repeat = [&](const auto& some) -> Status {
    for (bool more = true; more && !stopping_;) {
      MANX_ASSIGN(more, some());
    }
    return {};
  };
  if (own) {
    const Config& config = backends_.workshop.config;
    const Time now = std::min(*own, TimeFromMicros(rows.Int(0, 0)));
    MANX_TRY(EndOverdue(now));
    MANX_TRY(repeat([&] { return RemoveFiles(now - config.keep_files); }));
    MANX_TRY(repeat([&] { return RemoveRecords(now - config.keep_status); }));
  }
  return repeat([&] { return backends_.depot.EmptyTrash(); });
}

Status Upkeep::EndOverdue(Time now) {
  MANX_ASSIGN(const auto rows,
              backends_.database.Run("SELECT key FROM media_assemblies "
                                     "WHERE has_files AND ended = 0 AND type IS NOT NULL AND created < $1",
                                     {Micros(now - backends_.workshop.config.assembly_timeout)}));
  for (std::size_t row = 0; row < rows.size() && !stopping_; ++row) {
    const auto ended = copies_.Find(std::string(rows.Text(row, 0))).and_then([&](const auto& assembly) {
      return assembly ? assembly->End(engine_.Expired()) : Outcome<>();
    });
    if (!ended && IsOutage(ended.error())) return Fail(ErrorCode::kUnavailable, "{}", ended.error().message);
    if (!ended) LogWarning("an Assembly that has expired cannot be ended: {}", ended.error().message);
  }
  return {};
}

Result<bool> Upkeep::RemoveFiles(Time until) {
  std::vector<std::string> keys;
  MANX_TRY(backends_.database.Transact([&](Connection& connection) -> Status {
    MANX_ASSIGN(const auto rows, connection.Run(R"sql(
        UPDATE media_assemblies SET has_files = false WHERE key = ANY(ARRAY(
          SELECT key FROM media_assemblies WHERE has_files AND ended BETWEEN 1 AND $1 LIMIT $2 FOR UPDATE SKIP LOCKED))
        RETURNING key)sql",
                                                {Micros(until), kBatch}));
    if (rows.empty()) return {};
    for (std::size_t row = 0; row < rows.size(); ++row) keys.emplace_back(rows.Text(row, 0));
    MANX_TRY(connection.Run("DELETE FROM media_uploads WHERE key = ANY($1)", {Value::TextList(keys)}));
    return Depot::RemoveFolders(connection, keys);
  }));
  return keys.size() == kBatch;
}

Result<bool> Upkeep::RemoveRecords(Time until) {
  MANX_ASSIGN(const auto rows, backends_.database.Run(R"sql(
      DELETE FROM media_assemblies WHERE key = ANY(ARRAY(
        SELECT key FROM media_assemblies WHERE NOT has_files AND ended <= $1 AND NOT owes_notification
        LIMIT $2 FOR UPDATE SKIP LOCKED)))sql",
                                                      {Micros(until), kBatch}));
  return rows.affected() == kBatch;
}

}  // namespace manx::media
