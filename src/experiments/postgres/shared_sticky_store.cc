#include "experiments/postgres/shared_sticky_store.h"

#include <thread>
#include <utility>

#include "experiments/postgres/sticky_table.h"
#include "experiments/sticky/sticky_files.h"

namespace manx::experiments {
namespace {

using std::chrono::milliseconds;

// Nothing depends on this lease. It is how long a dead node stays listed.
constexpr Duration kStickyLease = std::chrono::seconds(5);
constexpr Duration kPauseBetweenCommits = milliseconds(5);
constexpr Duration kPauseWhenIdle = milliseconds(200);  // Also after a failure.
constexpr std::uint64_t kTailBytesMin = std::uint64_t{1} << 20;
// Past it, an assignment loses to the one that it should replace, and the unit's next decision tries again.
constexpr std::size_t kRetiredMax = 10'000;

std::shared_ptr<const StickyDocument> Share(StickyDocument document) {
  return document.empty() ? nullptr : std::make_shared<const StickyDocument>(std::move(document));
}

std::vector<std::string> RecordsOf(std::span<const StickyChange> changes) {
  if (changes.empty()) return {};
  return {std::string(EncodeStickyRecord(changes).view())};
}

}  // namespace

SharedStickyStore::SharedStickyStore(StickyConfig config, postgres::Database& database, Metrics& metrics)
    : StickyBackend(metrics),
      database_(database),
      cache_(config.cache_bytes_max),
      blind_reads_(metrics.GetCounter("manx_sticky_blind_reads_total",
                                      "Look-ups that neither the cache nor the database could answer.")),
      overruled_(metrics.GetCounter("manx_sticky_assignments_overruled_total",
                                    "Assignments that gave way to a different one, stored earlier.")),
      follower_(database, kStickyLog, *this, kStickyLease, metrics) {
  DeclareStickyTable(database);
  cache_.BeginLoad();
}

Status SharedStickyStore::Open(storage::FileSystem& /*files*/, const storage::Path& /*folder*/,
                               std::uint64_t /*disk_free_bytes_min*/) {
  MANX_TRY(follower_.Start());
  writer_.Repeat("sticky", [this] { return Turn(); });
  return {};
}

Status SharedStickyStore::Close() {
  writer_.Stop();
  const Status flushed = Flush();
  follower_.Stop();
  if (!flushed) return Within("the latest sticky assignments were lost", flushed.error());
  return {};
}

Result<std::shared_ptr<const StickyDocument>> SharedStickyStore::Find(std::string_view attribute,
                                                                      std::string_view value, Blocking blocking) {
  const std::string unit = UnitKey(attribute, value);
  if (unit.size() > kUnitKeyBytesMax) return nullptr;
  StickyCache::Found found = cache_.Find(unit);
  if (found.document) return std::move(*found.document);
  if (follower_.is_following()) {
    if (blocking == Blocking::kNever) return Fail(ErrorCode::kWouldBlock, "a cold unit");
    cold_reads_.Add();
    if (const Result<StickyDocument> stored = ReadStickyRow(database_, unit)) {
      if (auto document = cache_.Fill(unit, *stored, found.generation)) return std::move(*document);
      return Share(found.part ? Overlay(*found.part, *stored) : *stored);
    }
  }
  blind_reads_.Add();
  return std::move(found.part);
}

void SharedStickyStore::Assign(std::string_view attribute, std::string_view value, const StickyDocument& assignments) {
  const std::string unit = UnitKey(attribute, value);
  assigned_.Add(assignments.size());
  if (unit.size() > kUnitKeyBytesMax || !cache_.Assign(unit, assignments)) return dropped_.Add(assignments.size());
  if (!has_news_.exchange(true)) writer_.Wake();
}

void SharedStickyStore::Retire(std::string_view attribute, std::string_view value,
                               std::string_view experiment_and_version, std::string_view variation) {
  const std::scoped_lock lock(retired_mutex_);
  if (retired_.size() < kRetiredMax) retired_.emplace(UnitKey(attribute, value), experiment_and_version, variation);
}

Result<std::shared_ptr<const StickyDocument>> SharedStickyStore::Read(std::string_view attribute,
                                                                      std::string_view value) {
  MANX_TRY(Flush());
  return ReadStickyRow(database_, UnitKey(attribute, value)).map(Share);
}

Status SharedStickyStore::Write(std::span<const StickyChange> changes) {
  MANX_TRY(Flush());
  if (changes.empty()) return {};
  const auto plan = [&](std::uint64_t, postgres::Connection& transaction) {
    return EditStickyRows(transaction, changes, ApplyChange).map([&] { return RecordsOf(changes); });
  };
  const auto publish = [&](std::uint64_t) {
    for (const StickyChange& change : changes) cache_.Update(change);
  };
  MANX_ASSIGN(const std::uint64_t revision, follower_.Append({plan, publish, true}));
  follower_.AwaitLive(revision);
  return {};
}

Duration SharedStickyStore::Turn() {
  has_news_ = false;
  const Status flushed = Flush();
  Report(flushed);
  cache_bytes_.Set(static_cast<std::int64_t>(cache_.bytes()));
  if (flushed) {
    complaint_.Note(follower_.CompactIfDue(kTailBytesMin, [] { return std::vector<std::string>(); }).map([](bool) {}));
  }
  // New assignments do not cut this short.
  std::this_thread::sleep_for(flushed ? kPauseBetweenCommits : kPauseWhenIdle);
  return kPauseWhenIdle;
}

Status SharedStickyStore::Flush() {
  const std::scoped_lock lock(flush_mutex_);
  const auto store_offer = [this]() -> Status {
    if (!offer_.changes.empty()) MANX_TRY(Store(offer_));
    for (const auto& entry : offer_.entries) cache_.MarkSaved(entry);
    offer_ = {};
    return {};
  };
  MANX_TRY(store_offer());  // One that failed earlier.
  // In this order, each entry's assignments are among those taken.
  offer_.entries = cache_.ListUnsaved();
  offer_.changes = cache_.TakeUnlogged();
  {
    const std::scoped_lock retired_lock(retired_mutex_);
    offer_.retired = std::exchange(retired_, {});
  }
  return store_offer();
}

Status SharedStickyStore::Store(const Offer& offer) {
  std::vector<StickyChange> won;
  std::vector<StickyChange> lost;  // With the winners' variations.
  const auto edit = [&](const StickyChange& change, StickyDocument& document) {
    StickyDocument wins;
    StickyDocument winners;
    for (const auto& [key, variation] : change.assignments) {
      const std::string* stored = FindAssignment(document, key);
      if (stored != nullptr && *stored == variation) continue;
      if (stored != nullptr && !offer.retired.contains({change.unit, key, *stored})) {
        winners.emplace_back(key, *stored);
      } else {
        wins.emplace_back(key, variation);
      }
    }
    SetAssignments(document, wins);
    if (!wins.empty()) won.push_back({change.unit, std::move(wins)});
    if (!winners.empty()) lost.push_back({change.unit, std::move(winners)});
  };
  // Under the lock, a plan is made only once.
  const auto plan = [&](std::uint64_t, postgres::Connection& transaction) {
    return EditStickyRows(transaction, offer.changes, edit).map([&] { return RecordsOf(won); });
  };
  const auto publish = [&](std::uint64_t) {
    for (const StickyChange& change : won) cache_.Update(change);
    for (const StickyChange& change : lost) {
      cache_.Update(change);
      overruled_.Add(change.assignments.size());
    }
  };
  MANX_TRY(follower_.Append({plan, publish, true}));
  return {};
}

// The table may be ahead of the snapshot. The records since then lead to the same end.
Status SharedStickyStore::Reset(std::span<const std::string> /*parts*/, postgres::Connection& connection) {
  cache_.BeginLoad();
  MANX_ASSIGN(const bool all_fit, ScanStickyRows(connection, [this](std::string_view unit, StickyDocument document) {
                return cache_.Load(unit, std::move(document));
              }));
  if (all_fit) cache_.EndLoad();
  return {};
}

Status SharedStickyStore::Apply(std::string_view record) {
  MANX_ASSIGN(const auto changes, DecodeStickyRecord(record));
  for (const StickyChange& change : changes) cache_.Update(change);
  return {};
}

void SharedStickyStore::Settle(std::uint64_t /*revision*/) {}

}  // namespace manx::experiments
