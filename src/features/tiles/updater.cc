#include "features/tiles/updater.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/bytes.h"

namespace manx::features {

Updater::Updater(const Plan& plan) : plan_(plan), totals_(plan), unlisted_(plan.slot_count, 1) {}

EntityRef Updater::Update(std::string_view key, const Entity* old, const EventCells& cells,
                          std::span<const std::uint32_t> events, const Horizon& horizon) {
  const std::span<const Tile> old_tiles = old != nullptr ? old->tiles() : std::span<const Tile>();
  const Cells old_cells = old != nullptr ? old->cells() : Cells();
  Time newest = old != nullptr ? old->header().newest_event : Time::min();
  std::size_t cell_count = old_cells.count;
  added_.clear();
  for (const std::uint32_t event : events) {
    const Time time = cells.batch().times[event];
    newest = std::max(newest, time);
    const Source source{horizon.TileOf(MinuteOf(time)), cells.Of(event)};
    if (source.cells.count > 0) added_.push_back(source);
    cell_count += source.cells.count;
  }
  if (added_.size() > 1) std::ranges::stable_sort(added_, std::greater(), &Source::start);

  // Runs point into these two, so they must not grow later.
  merged_slots_.resize(std::max(merged_slots_.size(), cell_count + 1));
  merged_values_.resize(merged_slots_.size());
  merged_count_ = 0;
  tiles_.clear();
  runs_.clear();

  const bool has_hopped = old != nullptr && old->header().folded() < horizon.last_hop();
  const auto tile_of_old = [&](std::size_t tile) {
    if (tile == old_tiles.size()) return Horizon::kNoTile;
    return has_hopped ? horizon.TileOf(old_tiles[tile].start) : old_tiles[tile].start;
  };
  std::size_t tile = 0;
  std::uint32_t cells_begin = 0;
  Minute old_start = tile_of_old(0);
  auto next_added = added_.begin();
  while (true) {
    const Minute start = std::max(old_start, next_added == added_.end() ? Horizon::kNoTile : next_added->start);
    if (start == Horizon::kNoTile) break;
    const std::size_t first_tile = tile;
    const auto first_added = next_added;
    while (old_start == start) old_start = tile_of_old(++tile);
    while (next_added != added_.end() && next_added->start == start) ++next_added;
    const std::uint32_t cells_end = tile > first_tile ? old_tiles[tile - 1].cells_end : cells_begin;
    const Cells kept = old_cells.Slice(std::exchange(cells_begin, cells_end), cells_end);
    const std::uint32_t written = tiles_.empty() ? 0 : tiles_.back().cells_end;
    const bool is_unchanged = tile == first_tile + 1 && first_added == next_added;
    const Cells run = is_unchanged ? kept : Merge(kept, {first_added, next_added});
    tiles_.push_back({start, written + static_cast<std::uint32_t>(run.count)});
    if (!runs_.empty() && runs_.back().values + runs_.back().count == run.values &&
        runs_.back().slots + runs_.back().count == run.slots) {
      runs_.back().count += run.count;
    } else {
      runs_.push_back(run);
    }
  }

  UpdateSummaries(old, cells, events, horizon.now());
  return Entity::Make(key, newest, static_cast<std::uint32_t>(UnixSeconds(horizon.now())), tiles_, runs_,
                      summaries_.view());
}

Cells Updater::Merge(Cells old, std::span<const Source> added) {
  if (old.count == 0 && added.size() == 1) return added.front().cells;
  Slot* slots = &merged_slots_[merged_count_];
  std::uint64_t* values = &merged_values_[merged_count_];
  std::size_t count = 0;
  const auto add = [&](Cells cells) {
    totals_.Add(cells);
    for (std::size_t i = 0; i < cells.count; ++i) {
      slots[count] = cells.slots[i];
      count += std::exchange(unlisted_[cells.slots[i]], 0);
    }
  };
  add(old);
  for (const Source& source : added) add(source.cells);
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = totals_.Take(slots[i]);
    unlisted_[slots[i]] = 1;
  }
  merged_count_ += count;
  return {slots, values, count};
}

void Updater::UpdateSummaries(const Entity* old, const EventCells& cells, std::span<const std::uint32_t> events,
                              Time now) {
  if (plan_.summary_count == 0) return;
  summaries_.Clear();
  ByteReader states(old != nullptr ? old->summaries() : "");
  for (const AggregatePlan& aggregate : plan_.aggregates) {
    if (!aggregate.summary) continue;
    std::string_view state = states.Text();
    summary_events_.clear();
    for (const std::uint32_t event : events) {
      if (cells.FeedsSummary(event, aggregate.value)) summary_events_.push_back(event);
    }
    if (!summary_events_.empty()) {
      summary_.Clear();
      aggregate.summary->Add(state, cells.batch(), summary_events_, now, summary_);
      state = summary_.view();
    }
    PutText(summaries_, state);
  }
}

}  // namespace manx::features
