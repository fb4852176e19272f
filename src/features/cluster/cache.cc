#include "features/cluster/cache.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace manx::features {
namespace {

using Steady = std::chrono::steady_clock;

// Finding a row takes about a tenth of a microsecond, and making it again five times that.
constexpr std::size_t kLoopKeysMax = 4000;
constexpr std::size_t kLoopRemakesMax = 500;

}  // namespace

Cache::Cache(Duration staleness, Metrics& metrics)
    : staleness_(staleness),
      size_(metrics.GetGauge("manx_cache_entities", "Entities in this node's cache.")),
      bytes_(metrics.GetGauge("manx_cache_bytes", "What they take.")),
      stale_rows_(metrics.GetCounter("manx_cache_stale_rows_total", "Rows served because no newer could be read.")) {}

void Cache::SetBudget(std::size_t bytes) {
  for (Shard& shard : shards_) {
    const std::lock_guard lock(shard.mutex);
    const auto [old_size, old_bytes] = std::pair(shard.entries.size(), shard.entries.bytes());
    shard.entries.SetBudget(bytes / kShards);
    size_.Add(static_cast<std::int64_t>(shard.entries.size() - old_size));
    bytes_.Add(static_cast<std::int64_t>(shard.entries.bytes() - old_bytes));
  }
}

void Cache::Keep(Shard& shard, CacheShard::Entry entry) {
  const auto [old_size, old_bytes] = std::pair(shard.entries.size(), shard.entries.bytes());
  shard.entries.Put(std::move(entry));
  size_.Add(static_cast<std::int64_t>(shard.entries.size() - old_size));
  bytes_.Add(static_cast<std::int64_t>(shard.entries.bytes() - old_bytes));
}

Cache::Instant Cache::KnownNewestAt(const CacheShard::Entry& entry) const {
  // In this order, so that a moment from after a gap in the changes is never applied to a row from before it.
  const Instant current = current_;
  return entry.is_outdated || entry.checked < trusted_from_.load() ? entry.checked : std::max(entry.checked, current);
}

void Cache::Outdate(std::uint64_t name) {
  Shard& shard = ShardOf(name);
  const std::lock_guard lock(shard.mutex);
  if (const auto seat = shard.loading.find(name); seat != shard.loading.end()) seat->second.is_outdated = true;
  if (CacheShard::Entry* entry = shard.entries.Find(name)) {
    entry->checked = KnownNewestAt(*entry);
    entry->is_outdated = true;
  }
}

Result<Cache::Rows> Cache::Read(const Origin& origin, std::span<const std::string_view> keys, Time now,
                                Blocking blocking) {
  const auto must_wait = [] { return Fail(ErrorCode::kWouldBlock, "rows must be loaded"); };
  if (blocking == Blocking::kNever && keys.size() > kLoopKeysMax) return must_wait();
  const Instant fresh_from = Steady::now() - staleness_;
  std::optional<RowMaker> maker;
  std::size_t remade = 0;
  Rows rows(keys.size());
  std::vector<std::size_t> missing;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const std::uint64_t name = NameOf(origin.table_hash, keys[i]);
    Shard& shard = ShardOf(name);
    const std::lock_guard lock(shard.mutex);
    CacheShard::Entry* entry = shard.entries.Use(name);
    const bool is_known =
        entry != nullptr && entry->row->table_hash == origin.table_hash && entry->row->entity->key() == keys[i];
    if (!is_known || KnownNewestAt(*entry) < fresh_from) missing.push_back(i);
    if (blocking == Blocking::kNever && (!missing.empty() || remade > kLoopRemakesMax)) return must_wait();
    if (!is_known) {
      shard.entries.CountMiss(name);
      continue;
    }
    rows[i] = entry->row;
    if (rows[i]->plan_number == origin.plan_number && (now < rows[i]->stale_at || rows[i]->lanes.empty())) continue;
    if (!maker) maker.emplace(origin.plan, origin.plan_number, origin.table_hash, now);
    rows[i] = maker->Make(entry->row->entity);
    Keep(shard, {name, rows[i], entry->checked, entry->is_outdated});
    ++remade;
  }
  if (!missing.empty()) MANX_TRY(LoadMissing(origin, keys, missing, now, rows));
  origin.hits.Add(keys.size() - missing.size());
  origin.misses.Add(missing.size());
  return rows;
}

Status Cache::LoadMissing(const Origin& origin, std::span<const std::string_view> keys,
                          std::span<const std::size_t> missing, Time now, Rows& rows) {
  const Instant began = Steady::now();
  const auto own = std::make_shared<Flight>();
  own->keys.reserve(missing.size());  // Others look at them while more are added.
  std::vector<Seat> seats;
  for (const std::size_t i : missing) {
    const std::uint64_t name = NameOf(origin.table_hash, keys[i]);
    Shard& shard = ShardOf(name);
    const std::lock_guard lock(shard.mutex);
    // Its loading may have ended since this read missed it.
    const CacheShard::Entry* entry = shard.entries.Find(name);
    if (entry != nullptr && entry->row->plan_number == origin.plan_number && entry->row->entity->key() == keys[i] &&
        KnownNewestAt(*entry) >= began - staleness_) {
      rows[i] = entry->row;
      seats.emplace_back();
      continue;
    }
    const auto [seat, is_new] = shard.loading.try_emplace(name, Seat{own, own->keys.size()});
    const bool joins = !is_new && seat->second.flight->keys[seat->second.place] == keys[i];
    seats.push_back(joins ? seat->second : Seat{own, own->keys.size()});
    if (!joins) own->keys.push_back(keys[i]);
  }
  // A read waits for others only once nobody can be waiting for it.
  Fly(origin, *own, began, now);

  for (std::size_t i = 0; i < missing.size(); ++i) {
    if (!seats[i].flight) continue;
    const Result<Rows>& loaded = seats[i].flight->rows.get();
    std::shared_ptr<const HeldRow>& row = rows[missing[i]];
    if (!loaded && !row) return Failure(loaded.error());
    if (!loaded) {
      stale_rows_.Add();
      last_stale_ = Steady::now();
      continue;
    }
    row = (*loaded)[seats[i].place];
    if (row->plan_number != origin.plan_number)
      row = RowMaker(origin.plan, origin.plan_number, origin.table_hash, now).Make(row->entity);
  }
  return {};
}

void Cache::Fly(const Origin& origin, Flight& flight, Instant began, Time now) {
  Result<Rows> rows = Rows();
  if (!flight.keys.empty()) {
    RowMaker maker(origin.plan, origin.plan_number, origin.table_hash, now);
    rows = origin.load(flight.keys).map([&](const std::vector<EntityRef>& entities) {
      Rows made(entities.size());
      std::ranges::transform(entities, made.begin(), [&](const EntityRef& entity) { return maker.Make(entity); });
      return made;
    });
  }
  for (std::size_t place = 0; place < flight.keys.size(); ++place) {
    const std::uint64_t name = NameOf(origin.table_hash, flight.keys[place]);
    Shard& shard = ShardOf(name);
    const std::lock_guard lock(shard.mutex);
    const auto seat = shard.loading.find(name);
    // Another key of the same name had the seat.
    if (seat == shard.loading.end() || seat->second.flight.get() != &flight || seat->second.place != place) continue;
    if (rows) Keep(shard, {name, (*rows)[place], began, seat->second.is_outdated});
    shard.loading.erase(seat);
  }
  flight.landing.set_value(std::move(rows));
}

}  // namespace manx::features
