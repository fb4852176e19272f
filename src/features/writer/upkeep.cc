#include "features/writer/upkeep.h"

#include <algorithm>
#include <utility>

#include "base/logging.h"
#include "base/threads.h"
#include "features/history/compaction.h"
#include "features/pushed_view_config.h"
#include "features/tiles/reshape.h"

namespace manx::features {
namespace {

// More wait for another round.
constexpr std::size_t kKeysToTrimMax = 200'000;
constexpr std::size_t kSliceKeys = 256;
// Rounds take no more than a tenth of the time.
constexpr int kRestFactor = 9;
constexpr std::chrono::minutes kClockNoteEvery{30};

bool CanLoseTiles(const Plan& plan) { return plan.view.ttl || std::ranges::none_of(plan.windows, &Window::is_all); }

}  // namespace

Upkeep::Upkeep(Shared& shared, History& history, storage::Log& log, Checkpointer& checkpointer)
    : shared_(shared), history_(history), log_(log), checkpointer_(checkpointer) {}

void Upkeep::Stop() {
  std::exchange(stop_, {}).request_stop();
  rewriting_ = {};
  rewriting_since_.reset();
  round_.reset();
  oldest_arrival_.reset();
}

bool Upkeep::Tend(const events::StreamConfig& stream, StoredViews views) {
  const Result<bool> has_more = round_ ? Continue(*round_) : BeginIfDue(stream, views).map([] { return false; });
  if (has_more) return *has_more;
  LogWarning("old or erased data of {} could not be removed, which will be tried again: {}", stream.name,
             has_more.error().message);
  Stop();
  look_at_ = std::chrono::steady_clock::now() + shared_.upkeep.retry_pause;
  return false;
}

// Events stay a little past their retention, so that a steady stream does not keep a round running.
Result<bool> Upkeep::HasExpiredEvents(Duration retention, Time now) {
  if (!oldest_arrival_) {
    MANX_ASSIGN(oldest_arrival_, OldestArrival(history_));
  }
  return oldest_arrival_ &&
         now - *oldest_arrival_ > retention + std::min<Duration>(retention / 8, std::chrono::hours(1));
}

Status Upkeep::BeginIfDue(const events::StreamConfig& stream, StoredViews views) {
  const SteadyTime steady_now = std::chrono::steady_clock::now();
  if (steady_now < look_at_) return {};
  look_at_ = steady_now + shared_.upkeep.look_every;
  const History::Facts facts = history_.facts();
  Round round{.end = log_.end(), .now = shared_.deletion_clock.Now()};
  if (IsPushStream(stream.name) && !views.empty()) round.row_key = KeyNames(views.front()->plan().view);

  const bool has_erasures = history_.WithTombstones([&](const Tombstones& tombstones) {
    return std::ranges::any_of(tombstones.erasures(), [&](const auto& erasure) {
      return CanCarryOut(*erasure, round.row_key) || erasure->position <= facts.first ||
             erasure->number >= purged_count_;
    });
  });
  if (has_erasures && !erasures_due_at_) erasures_due_at_ = steady_now + shared_.upkeep.erasure_delay;
  if (erasures_due_at_ && steady_now >= *erasures_due_at_) round.erasure_count = facts.erasure_count;

  bool drops = false;
  if (round.now && log_.end() > 0) {
    const Time now = *round.now;
    if (now - facts.clock >= kClockNoteEvery)
      MANX_TRY(history_.Update([&](History::Facts& stored) { stored.clock = now; }));
    if (stream.retention) {
      round.expired_before = now - *stream.retention;
      MANX_ASSIGN(drops, HasExpiredEvents(*stream.retention, now));
    }
    round.trims =
        now - facts.trimmed >= std::min(shared_.upkeep.trim_every, stream.retention.value_or(Duration::max())) &&
        std::ranges::any_of(views, [](const auto& view) { return CanLoseTiles(view->plan()); });
  }
  if (!drops && !round.trims && !round.erasure_count) return {};
  if (stream.retention || round.erasure_count) MANX_TRY(log_.Roll());
  erasures_due_at_ = round.erasure_count ? std::nullopt : erasures_due_at_;
  round.views.assign(views.begin(), views.end());
  round.checkpoint = checkpointer_.Hurry();
  round_ = std::move(round);
  return {};
}

Status Upkeep::Rewrite(Round& round, const std::stop_token& stop) {
  if (round.expired_before > Time::min()) MANX_TRY(DropExpired(history_, round.end, round.expired_before, stop));
  if (const auto count = round.erasure_count) {
    MANX_TRY(CarryOutErasures(history_, *count, round.row_key, stop));
    for (const auto& view : round.views) MANX_TRY(shared_.store->Purge(view->prefix(), stop));
    const storage::Sequence first = history_.facts().first;
    MANX_TRY(history_.ForgetErasures([&](const Erasure& erasure) {
      return erasure.number < *count && (CanCarryOut(erasure, round.row_key) || erasure.position <= first);
    }));
  }
  return round.trims && round.now ? FindKeysToTrim(round, *round.now, stop) : Status();
}

Status Upkeep::FindKeysToTrim(Round& round, Time now, const std::stop_token& stop) const {
  for (const auto& view : round.views) {
    std::vector<std::string>& keys = round.keys_to_trim.emplace_back();
    if (!CanLoseTiles(view->plan())) continue;
    const Horizon horizon(view->plan(), now);
    MANX_TRY(shared_.store->Scan(view->prefix(), [&](std::string_view key, std::string_view state) -> Result<bool> {
      if (stop.stop_requested()) return Fail(ErrorCode::kUnavailable, "stopped");
      key.remove_prefix(view->prefix().size());
      if (key.empty()) return true;
      MANX_ASSIGN(const EntityRef entity, Entity::Load(key, state));
      if (Trim(view->plan(), *entity.get(), horizon, round.expired_before).get() != nullptr) keys.emplace_back(key);
      return keys.size() < kKeysToTrimMax;
    }));
    round.found_all_keys = round.found_all_keys && keys.size() < kKeysToTrimMax;
  }
  return {};
}

Result<bool> Upkeep::Continue(Round& round) {
  if (checkpointer_.saved_count() < round.checkpoint) return false;
  if (!rewriting_since_) {
    rewriting_since_ = std::chrono::steady_clock::now();
    rewriting_ = std::async(std::launch::async, [this, &round, stop = stop_.get_token()] {
      // The writer waits for it at a reload, and for the locks that it takes.
      BecomeThread(ThreadKind::kWorker, "manx-upkeep");
      return Rewrite(round, stop);
    });
  }
  if (rewriting_.valid()) {
    if (rewriting_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
    MANX_TRY(rewriting_.get());
    purged_count_ = round.erasure_count.value_or(purged_count_);
    const SteadyTime now = std::chrono::steady_clock::now();
    look_at_ =
        now + kRestFactor * std::max(now - *rewriting_since_ - std::chrono::milliseconds(100), SteadyTime::duration(0));
  }
  if (round.trims && round.now) {
    const Time now = *round.now;
    for (std::size_t view = 0; view < round.keys_to_trim.size(); ++view) {
      std::vector<std::string>& keys = round.keys_to_trim[view];
      if (keys.empty()) continue;
      const std::size_t count = std::min(keys.size(), kSliceKeys);
      MANX_TRY(round.views[view]->Trim(std::span(keys).last(count), now, round.expired_before));
      keys.resize(keys.size() - count);
      if (keys.empty()) checkpointer_.Hurry();
      return true;
    }
    if (round.found_all_keys) MANX_TRY(history_.Update([&](History::Facts& facts) { facts.trimmed = now; }));
  }
  Stop();
  return false;
}

}  // namespace manx::features
