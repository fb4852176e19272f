#include "features/cluster/entity_writer.h"

#include <algorithm>
#include <utility>

#include "base/logging.h"
#include "features/cluster/changes.h"
#include "features/table/event_groups.h"

namespace manx::features {
namespace {

constexpr std::size_t kWrittenBytesMax = std::size_t{64} << 20;
constexpr std::size_t kEntryBytes = 128;
constexpr std::size_t kRunBytes = std::size_t{512} << 10;
// Bounds the memory of the cells.
constexpr std::size_t kPartEventsMax = 4096;
// Cassandra takes 16 MiB in one write.
constexpr std::size_t kEntityBytesMax = std::size_t{15} << 20;
constexpr Duration kLifeSlack = std::chrono::days(1);

void DropBefore(kafka::Offset first, Placed& placed) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < placed.offsets.size(); ++row) {
    if (placed.offsets[row] >= first) rows.push_back(row);
  }
  if (rows.size() < placed.offsets.size()) placed = placed.Select(rows);
}

}  // namespace

std::optional<Duration> EntityLifeOf(const Plan& plan) {
  Duration life = plan.view.ttl.value_or(Duration(0));
  for (const Window& window : plan.windows) {
    if (window.is_all() && !plan.view.ttl) return std::nullopt;
    life = std::max<Duration>(life, window.length() + window.hop());
  }
  return life + kLifeSlack;
}

EntityWriter::EntityWriter(const ClusterContext& context, const Route& route)
    : context_(context),
      route_(route),
      cells_(*route.plan),
      updater_(*route.plan),
      oversized_(context.metrics.GetCounter("manx_view_oversized_total",
                                            "Events left out of an entity that had no more room.",
                                            {{"view", route.view().name}})),
      reader_(context.topics().settings, {"write:" + route.view().name, route.topic, route.writer, true, kRunBytes},
              *this, *context.admin, context.metrics) {}

Status EntityWriter::Begin(kafka::Offsets& partitions) {
  written_.clear();
  written_bytes_ = 0;
  if (partitions.empty()) return {};
  MANX_ASSIGN(progress_, context_.database->ReadProgress(route_.writer));
  for (auto& [partition, place] : partitions) place = progress_[partition].next;
  return {};
}

Status EntityWriter::Take(const kafka::Run& run) {
  ReaderState progress{run.next, progress_[run.partition].sources};
  MANX_ASSIGN(const std::vector<Record> records, ReadNew(run, progress.sources));
  MANX_ASSIGN(const Versions before, Load(records));
  Versions after = before;
  for (const Record& record : records) Apply(record, after);

  std::vector<Version> changed;
  std::vector<std::string_view> keys;
  for (const auto& [key, version] : after) {
    if (version.offset != before.at(key).offset) changed.push_back(version);
    // The writer that stored one may have died before it could say so.
    keys.emplace_back(key);
  }
  MANX_TRY(context_.database->WriteEntities(route_.table, changed, EntityLifeOf(*route_.plan)));
  MANX_TRY(AnnounceChanges(context_, route_.table, keys));
  MANX_TRY(context_.database->WriteProgress(route_.writer, run.partition, progress));
  progress_[run.partition] = std::move(progress);
  Remember(std::move(after));
  return {};
}

Result<std::vector<EntityWriter::Record>> EntityWriter::ReadNew(const kafka::Run& run, kafka::Offsets& sources) const {
  std::vector<Record> records;
  for (const kafka::Message& message : run.messages) {
    MANX_ASSIGN(Shuffle shuffle, Shuffle::Decode(message.value(), route_));
    kafka::Offset& next = sources[shuffle.source];
    DropBefore(next, shuffle.events);
    DropBefore(next, shuffle.partials);
    next = std::max(next, shuffle.source_next);
    records.push_back({message.offset(), std::move(shuffle)});
  }
  return records;
}

Result<EntityWriter::Versions> EntityWriter::Load(const std::vector<Record>& records) const {
  Versions versions;
  Keys keys;
  for (const auto& [offset, shuffle] : records) {
    for (const std::string& key : shuffle.erased) versions.try_emplace(key);
    for (const Placed* placed : {&shuffle.events, &shuffle.partials}) {
      keys.Assign(KeyColumnsOf(route_.view(), placed->batch), 0, placed->batch.size());
      for (std::size_t row = 0; row < keys.size(); ++row) versions.try_emplace(std::string(keys[row].bytes));
    }
  }
  versions.erase("");
  std::vector<std::string_view> missing;
  for (auto& [key, version] : versions) {
    const auto known = written_.find(key);
    known == written_.end() ? missing.push_back(key) : void(version = known->second);
  }
  MANX_ASSIGN(std::vector<Version> loaded, context_.database->ReadEntities(route_.table, missing));
  for (std::size_t i = 0; i < missing.size(); ++i) versions[std::string(missing[i])] = std::move(loaded[i]);
  return versions;
}

void EntityWriter::Apply(const Record& record, Versions& versions) {
  std::vector<Version*> touched;
  for (const std::string& key : record.shuffle.erased) {
    Version& version = versions.at(key);
    if (version.offset < record.offset) version = {Entity::Absent(key), record.offset};
  }
  EventGroups groups;
  for (const Placed* placed : {&record.shuffle.events, &record.shuffle.partials}) {
    const events::Batch& batch = placed->batch;
    if (batch.size() == 0) continue;
    // Another node's clock may be ahead of this one's.
    const Horizon horizon(*route_.plan, std::max(context_.clock.Now(), std::ranges::max(batch.times) + Duration(1)));
    for (std::size_t begin = 0; begin < batch.size(); begin += kPartEventsMax) {
      const std::size_t end = std::min(begin + kPartEventsMax, batch.size());
      cells_.Compute(batch, begin, end, placed == &record.shuffle.partials ? &route_.partials : nullptr);
      groups.Assign(KeyColumnsOf(route_.view(), batch), begin, end);
      for (std::size_t group = 0; group < groups.size(); ++group) {
        const std::string_view key = groups.key(group).bytes;
        Version& version = versions.at(std::string(key));
        if (version.offset >= record.offset) continue;
        const Entity* old = version.entity->is_absent() ? nullptr : version.entity.get();
        const Time folded = version.entity->header().folded();
        const auto update = [&](const Horizon& at) {
          return updater_.Update(key, old, cells_, groups.events(group), at);
        };
        EntityRef next = folded > horizon.now() ? update(Horizon(*route_.plan, folded)) : update(horizon);
        if (next->bytes() > kEntityBytesMax) {
          if (oversized_.value() == 0)
            LogWarning("events are left out of entities of {} that they would take past {} bytes", route_.view().name,
                       kEntityBytesMax);
          oversized_.Add(groups.events(group).size());
          continue;
        }
        version.entity = std::move(next);
        touched.push_back(&version);
      }
    }
  }
  for (Version* version : touched) version->offset = record.offset;
}

void EntityWriter::Remember(Versions versions) {
  if (written_bytes_ > kWrittenBytesMax) {
    written_.clear();
    written_bytes_ = 0;
  }
  for (auto& [key, version] : versions) {
    Version& kept = written_[key];
    written_bytes_ +=
        version.entity->bytes() + kEntryBytes - (kept.entity.get() != nullptr ? kept.entity->bytes() + kEntryBytes : 0);
    kept = std::move(version);
  }
}

}  // namespace manx::features
