#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/column.h"
#include "base/epoch.h"
#include "base/result.h"
#include "features/table/held_row.h"
#include "features/table/lookup.h"

namespace manx::features {

// Some entities of one table, as they stood when they were looked up. Use and destroy it on the thread that made
// it, and soon: no table frees anything while it lives. The table must outlive it.
class Reading {
 public:
  enum class Wants { kExactValues, kRowsToo };

  // `key` has a column for each part of the view's key, of its type, and with no empty value. Only the lanes of
  // `features` may be used. With Blocking::kNever it fails with kWouldBlock rather than do long work or read a disk.
  static Result<std::unique_ptr<Reading>> Make(const Table& table, std::span<const Column* const> key,
                                               std::span<const std::size_t> features, Time now, Wants wants,
                                               Blocking blocking);

  // The same of rows that are in no table. The plan must outlive it.
  static Result<std::unique_ptr<Reading>> Of(const Plan& plan, std::vector<std::shared_ptr<const HeldRow>> rows,
                                             Time now, Wants wants, Blocking blocking);

  // From here on it answers in the terms of `plan`, whose feature i is the table's `sources[i]`. Only `features` may
  // be used. Both must outlive it.
  void Translate(const Plan& plan, std::span<const std::optional<std::size_t>> sources,
                 std::span<const std::size_t> features, Wants wants);

  // One ready row per key, not yet touched; 64 bytes past the last lane may be read. Needs kRowsToo.
  [[nodiscard]] std::span<const float* const> rows() const {
    return patched_rows_.empty() ? found_.rows : patched_rows_;
  }

  // A column of exact values for each of the plan's `features`.
  [[nodiscard]] std::vector<Column> Exact(std::span<const std::size_t> features) const;

  // Nothing for an entity that has had no event.
  [[nodiscard]] std::optional<Time> NewestEvent(std::size_t row) const;

  // Null for one that is not known. Its tiles are laid out by stored_plan(), whatever Translate() was told.
  [[nodiscard]] const Entity* EntityAt(std::size_t row) const {
    if (table_ == nullptr) return held_[row]->entity->is_absent() ? nullptr : held_[row]->entity.get();
    if (!loaded_.empty() && loaded_[row].get() != nullptr) return loaded_[row].get();
    return table_->rows().Header(found_.rows[row]).entity.get();
  }
  [[nodiscard]] const Plan& stored_plan() const { return plan_; }

 private:
  Reading(const Plan& plan, const Table* table, Time now) : plan_(plan), table_(table), now_(now) {
    if (table != nullptr) guard_.emplace();
  }

  Status LoadMissing(std::span<const Column* const> key, std::uint64_t generation);
  void FollowPreparedRows();
  void ComputeStaleRows();
  void Decay(std::span<const std::size_t> features);
  // Memory for rows that are this reading's own.
  char* NewRows(std::size_t bytes);

  std::optional<EpochGuard> guard_;
  const Plan& plan_;
  const Table* const table_;  // Null when the rows are `held_`.
  std::vector<std::shared_ptr<const HeldRow>> held_;
  const Time now_;
  Lookup found_;
  std::vector<EntityRef> loaded_;           // By key, if any came from disk.
  std::vector<const float*> patched_rows_;  // The rows found, with some replaced by those in `own_rows_`.
  std::vector<Buffer> own_rows_;
  std::span<const std::optional<std::size_t>> sources_;
};

}  // namespace manx::features
