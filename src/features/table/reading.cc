#include "features/table/reading.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "features/tiles/evaluator.h"

namespace manx::features {
namespace {

constexpr std::size_t kRowsAhead = 16;
// Working out a row from its tiles takes about half a microsecond.
constexpr std::size_t kInlineStaleRowsMax = 1000;

}  // namespace

Result<std::unique_ptr<Reading>> Reading::Make(const Table& table, std::span<const Column* const> key,
                                               std::span<const std::size_t> features, Time now, Wants wants,
                                               Blocking blocking) {
  std::unique_ptr<Reading> reading(new Reading(table.plan(), &table, now));
  const std::uint64_t generation = table.cold().generation();
  Lookup& found = reading->found_ = Lookup::Find(table, key, now);
  if (wants == Wants::kRowsToo) reading->FollowPreparedRows();
  if (blocking == Blocking::kNever &&
      (!found.missing.empty() || (wants == Wants::kRowsToo && found.stale.size() > kInlineStaleRowsMax))) {
    return Fail(ErrorCode::kWouldBlock, "rows are on disk, or many are stale");
  }
  if (!found.missing.empty()) MANX_TRY(reading->LoadMissing(key, generation));
  table.cold().CountReads(found.rows.size() - found.missing.size(), found.missing.size());
  if (wants == Wants::kRowsToo) {
    reading->ComputeStaleRows();
    reading->Decay(features);
  }
  return reading;
}

Result<std::unique_ptr<Reading>> Reading::Of(const Plan& plan, std::vector<std::shared_ptr<const HeldRow>> rows,
                                             Time now, Wants wants, Blocking blocking) {
  std::unique_ptr<Reading> reading(new Reading(plan, nullptr, now));
  Lookup& found = reading->found_;
  found.rows.reserve(rows.size());
  for (const auto& row : rows) {
    if (now >= row->stale_at) found.stale.push_back(static_cast<std::uint32_t>(found.rows.size()));
    found.rows.push_back(row->lanes.data());
  }
  reading->held_ = std::move(rows);
  if (wants != Wants::kRowsToo) return reading;
  if (blocking == Blocking::kNever && found.stale.size() > kInlineStaleRowsMax)
    return Fail(ErrorCode::kWouldBlock, "many rows are stale");
  reading->ComputeStaleRows();
  return reading;
}

Status Reading::LoadMissing(std::span<const Column* const> key, std::uint64_t generation) {
  Keys keys;
  keys.Assign(key, 0, found_.rows.size());
  std::vector<std::string_view> wanted;
  wanted.reserve(found_.missing.size());
  for (const std::uint32_t row : found_.missing) wanted.push_back(keys[row].bytes);
  MANX_ASSIGN(std::vector<EntityRef> entities, table_->cold().Load(wanted));
  table_->cold().Offer(generation, entities);
  loaded_.resize(found_.rows.size());
  for (std::size_t i = 0; i < entities.size(); ++i) {
    if (entities[i]->is_absent()) continue;
    loaded_[found_.missing[i]] = std::move(entities[i]);
    found_.stale.push_back(found_.missing[i]);
  }
  return {};
}

void Reading::FollowPreparedRows() {
  const RowArena& arena = table_->rows();
  std::vector<const float*>& rows = found_.rows;
  std::vector<std::uint32_t>& stale = found_.stale;
  std::size_t still_stale = 0;
  for (std::size_t i = 0; i < stale.size(); ++i) {
    if (i + kRowsAhead < stale.size()) __builtin_prefetch(&arena.Header(rows[stale[i + kRowsAhead]]));
    const RowState next = arena.Header(rows[stale[i]]).next.load();
    if (next.stale_second() > UnixSeconds(now_)) {
      rows[stale[i]] = arena.Lanes(next.row());
    } else {
      stale[still_stale++] = stale[i];
    }
  }
  stale.resize(still_stale);
}

char* Reading::NewRows(std::size_t bytes) {
  if (patched_rows_.empty()) patched_rows_ = found_.rows;
  return own_rows_.emplace_back().Extend(bytes);
}

void Reading::ComputeStaleRows() {
  const std::vector<std::uint32_t>& stale = found_.stale;
  if (stale.empty()) return;
  const Horizon horizon(plan_, now_);
  Evaluator evaluator = Evaluator::ForRows(plan_);
  const std::size_t row_bytes = table_ != nullptr ? table_->rows().row_bytes() : (plan_.lane_count + 1) * sizeof(float);
  char* next_row = NewRows(stale.size() * row_bytes);
  for (std::size_t i = 0; i < stale.size(); ++i, next_row += row_bytes) {
    if (i + 4 < stale.size() && EntityAt(stale[i + 4]) != nullptr) EntityAt(stale[i + 4])->Prefetch();
    auto* lanes = reinterpret_cast<float*>(next_row);
    evaluator.FillRow(EntityAt(stale[i]), horizon, lanes);
    patched_rows_[stale[i]] = lanes;
  }
}

// A decayed sum shrinks all the time, so its lane is right only for the time when its row was made.
void Reading::Decay(std::span<const std::size_t> features) {
  const Plan& plan = plan_;
  if (!plan.has_decays) return;
  std::vector<std::pair<std::size_t, double>> half_lives_by_lane;
  for (const std::size_t position : features) {
    const Feature& feature = plan.features[position];
    const Duration half_life = plan.view.aggregates[feature.aggregate].half_life;
    if (feature.lane && half_life.count() > 0)
      half_lives_by_lane.emplace_back(*feature.lane, static_cast<double>(half_life.count()));
  }
  if (half_lives_by_lane.empty()) return;
  const RowArena& arena = table_->rows();
  char* next_row = NewRows(found_.rows.size() * arena.row_bytes());
  for (std::size_t i = 0; i < found_.rows.size(); ++i, next_row += arena.row_bytes()) {
    const auto* ahead = reinterpret_cast<const char*>(found_.rows[std::min(i + kRowsAhead, found_.rows.size() - 1)]);
    for (std::size_t offset = 0; offset < arena.row_bytes(); offset += 64) __builtin_prefetch(ahead + offset);
    const float* stored = found_.rows[i];
    if (patched_rows_[i] != stored) continue;
    auto* lanes = reinterpret_cast<float*>(next_row);
    std::copy_n(stored, plan.lane_count, lanes);
    // A row may be a moment younger than the reading, and hold events of that moment.
    const auto age = static_cast<double>(std::max(now_ - arena.Header(stored).as_of, Duration(0)).count());
    for (const auto& [lane, half_life] : half_lives_by_lane)
      lanes[lane] = static_cast<float>(stored[lane] * std::exp2(-age / half_life));
    patched_rows_[i] = lanes;
  }
}

void Reading::Translate(const Plan& plan, std::span<const std::optional<std::size_t>> sources,
                        std::span<const std::size_t> features, Wants wants) {
  sources_ = sources;
  if (wants != Wants::kRowsToo) return;
  std::vector<std::pair<std::size_t, std::size_t>> moves;
  for (const std::size_t feature : features) {
    const auto& source = sources[feature];
    const auto to = plan.features[feature].lane;
    const auto from = source ? plan_.features[*source].lane : std::nullopt;
    if (from && to) moves.emplace_back(*from, *to);
  }
  const std::size_t lane_count = found_.rows.size() * plan.lane_count;
  auto* lanes = reinterpret_cast<float*>(NewRows(std::max<std::size_t>(lane_count, 1) * sizeof(float)));
  std::fill_n(lanes, lane_count, 0.0F);
  for (std::size_t i = 0; i < patched_rows_.size(); ++i, lanes += plan.lane_count) {
    const float* ahead = patched_rows_[std::min(i + kRowsAhead, patched_rows_.size() - 1)];
    for (std::size_t lane = 0; lane < plan_.lane_count; lane += 16) __builtin_prefetch(ahead + lane);
    for (const auto& [from, to] : moves) lanes[to] = patched_rows_[i][from];
    patched_rows_[i] = lanes;
  }
}

std::vector<Column> Reading::Exact(std::span<const std::size_t> features) const {
  const Plan& plan = plan_;
  const std::size_t count = found_.rows.size();
  std::vector<std::size_t> own(features.begin(), features.end());
  std::vector<Column> columns;
  columns.reserve(own.size());
  for (std::size_t& feature : own) {
    if (!sources_.empty()) feature = sources_[feature].value();  // NOLINT(bugprone-unchecked-optional-access)
    columns.emplace_back(plan.features[feature].type).Reserve(count);
  }
  const Horizon horizon(plan, now_);
  Evaluator evaluator(plan, own);
  for (std::size_t i = 0; i < count; ++i) {
    if (i + 8 < count && table_ != nullptr) __builtin_prefetch(&table_->rows().Header(found_.rows[i + 8]));
    if (i + 4 < count && EntityAt(i + 4) != nullptr) EntityAt(i + 4)->Prefetch();
    evaluator.AppendExact(EntityAt(i), horizon, columns);
  }
  return columns;
}

std::optional<Time> Reading::NewestEvent(std::size_t row) const {
  const Entity* entity = EntityAt(row);
  if (entity == nullptr || entity->is_absent()) return std::nullopt;
  return entity->header().newest_event;
}

}  // namespace manx::features
