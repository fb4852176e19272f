#include "features/table/table_writer.h"

#include <algorithm>
#include <utility>

#include "base/threads.h"

namespace manx::features {
namespace {

// A large batch is taken in parts, to bound the memory that its cells need.
constexpr std::size_t kPartEventsMax = 16384;
constexpr std::size_t kPartCellsMax = std::size_t{1} << 20;
constexpr std::size_t kGroupsAhead = 4;
constexpr std::size_t kGroupsPerCollection = 32;

}  // namespace

TableWriter::TableWriter(std::shared_ptr<Table> table)
    : table_(std::move(table)), keeper_(*table_), cells_(table_->plan()), updater_(table_->plan()) {}

KeyIndex::Found TableWriter::Place(std::string_view key) const {
  return table_->Find(table_->index(), KeyFromBytes(key, table_->key_is_one_int()));
}

const Entity* TableWriter::Find(std::string_view key) const {
  return table_->rows().Header(Place(key).state.row()).entity.get();
}

Status TableWriter::Load(const events::Batch& batch, Time now) {
  if (!table_->is_partial()) return {};
  groups_.Assign(KeyColumnsOf(table_->plan().view, batch), 0, batch.size());
  std::vector<std::string_view> keys(groups_.size());
  for (std::size_t group = 0; group < keys.size(); ++group) keys[group] = groups_.key(group).bytes;
  return Load(keys, now);
}

Status TableWriter::Load(std::span<const std::string_view> keys, Time now) {
  if (!table_->is_partial()) return {};
  std::vector<std::string_view> missing;
  std::ranges::copy_if(keys, std::back_inserter(missing), [&](auto key) { return !Place(key).state.has_row(); });
  MANX_ASSIGN(std::vector<EntityRef> entities, table_->cold().Load(missing));
  const Horizon horizon(table_->plan(), now);
  for (EntityRef& entity : entities) {
    if (!entity->is_absent()) Restore(std::move(entity), horizon);
  }
  return {};
}

void TableWriter::Apply(const events::Batch& batch, Time now, EventCells* cells) {
  if (cells == nullptr) cells = &cells_;
  const Plan& plan = table_->plan();
  const Horizon horizon(plan, now);
  const std::vector<const Column*> key = KeyColumnsOf(plan.view, batch);
  const std::size_t part_events = std::min(kPartEventsMax, kPartCellsMax / (plan.slot_count + 1));
  for (std::size_t begin = 0; begin < batch.size(); begin += part_events) {
    const std::size_t end = std::min(begin + part_events, batch.size());
    cells->Compute(batch, begin, end);
    groups_.Assign(key, begin, end);
    ApplyGroups(*cells, horizon);
  }
}

void TableWriter::ApplyGroups(const EventCells& cells, const Horizon& horizon) {
  table_->Reserve(groups_.size());
  const KeyIndex& index = table_->index();
  const auto entity_of = [&](RowState state) { return table_->rows().Header(state.row()).entity.get(); };
  // An entity is three cache misses away, so each is asked for a few groups before it is needed.
  for (std::size_t step = 0; step < groups_.size() + 3 * kGroupsAhead; ++step) {
    if (step < groups_.size()) __builtin_prefetch(index.Home(groups_.key(step).word));
    if (const std::size_t group = step - kGroupsAhead; group < groups_.size()) {
      table_->PrefetchHeader(index, groups_.key(group).word);
    }
    if (const std::size_t group = step - 2 * kGroupsAhead; group < groups_.size()) {
      if (const Entity* entity = entity_of(table_->Find(index, groups_.key(group)).state)) entity->Prefetch();
    }
    if (const std::size_t group = step - 3 * kGroupsAhead; group < groups_.size()) {
      const Key key = groups_.key(group);
      const KeyIndex::Found found = table_->Find(index, key);
      EntityRef entity = updater_.Update(key.bytes, entity_of(found.state), cells, groups_.events(group), horizon);
      keeper_.Publish(found, key.word, std::move(entity), horizon, RowState::kChanged);
      changed_count_ += found.state.Has(RowState::kChanged) ? 0 : 1;
      if ((group + 1) % kGroupsPerCollection == 0) {
        table_->Collect();
        GiveWay();
      }
    }
  }
  table_->Collect();
}

void TableWriter::Restore(EntityRef entity, const Horizon& horizon) {
  table_->Reserve(1);
  const Key key = KeyFromBytes(entity->key(), table_->key_is_one_int());
  const KeyIndex::Found found = table_->Find(table_->index(), key);
  if (found.state.has_row()) return;
  // It has to be used once more to outlast the next eviction, since most rare keys are not.
  keeper_.Publish(found, key.word, std::move(entity), horizon, table_->is_partial() ? RowState::kUnused : 0U);
  all_are_unsaved_ = false;
}

void TableWriter::Replace(EntityRef entity, const Horizon& horizon) {
  table_->Reserve(1);
  const Key key = KeyFromBytes(entity->key(), table_->key_is_one_int());
  const KeyIndex::Found found = table_->Find(table_->index(), key);
  if (entity->is_absent()) deleted_keys_.emplace_back(key.bytes);
  keeper_.Publish(found, key.word, std::move(entity), horizon, RowState::kChanged);
  changed_count_ += found.state.Has(RowState::kChanged) ? 0 : 1;
}

void TableWriter::Evict(std::size_t bytes) {
  if (table_->bytes() <= bytes || all_are_unsaved_) return;
  table_->BecomePartial();
  const std::span<KeyIndex::Entry> entries = table_->index().entries();
  // A clock: the first pass marks an entity, and the next takes it unless a use has cleared the mark.
  for (std::size_t left = 2 * entries.size(); left > 0 && table_->bytes() > bytes; --left) {
    KeyIndex::Entry& entry = entries[eviction_cursor_++ & (entries.size() - 1)];
    const RowState state = entry.state.load(std::memory_order_relaxed);
    if (!state.has_row() || state.Has(RowState::kChanged | RowState::kSaving)) continue;
    if (state.Has(RowState::kUnused)) {
      table_->Remove({&entry, state});
    } else {
      entry.state.store(state.With(RowState::kUnused), std::memory_order_release);
    }
  }
  // An index that was made for more keys, under a larger budget, gives way too.
  table_->Shrink();
  all_are_unsaved_ = table_->bytes() > bytes;
  table_->Collect();
}

RowKeeper::Backlog TableWriter::Sweep(Time now) {
  table_->Collect();
  return keeper_.Sweep(now);
}

std::vector<EntityRef> TableWriter::BeginSave() {
  std::vector<RowId> rows;
  rows.reserve(std::exchange(changed_count_, 0));
  for (KeyIndex::Entry& entry : table_->index().entries()) {
    const RowState state = entry.state.load(std::memory_order_relaxed);
    if (!state.Has(RowState::kChanged)) continue;
    entry.state.store(state.Without(RowState::kChanged).With(RowState::kSaving), std::memory_order_release);
    rows.push_back(state.row());
  }
  const RowArena& arena = table_->rows();
  std::vector<EntityRef> entities;
  entities.reserve(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i + 16 < rows.size()) __builtin_prefetch(&arena.Header(rows[i + 16]));
    if (i + 8 < rows.size()) __builtin_prefetch(arena.Header(rows[i + 8]).entity.get());
    entities.push_back(arena.Header(rows[i]).entity);
  }
  return entities;
}

void TableWriter::EndSave(bool saved) {
  table_->cold().EndGeneration();
  all_are_unsaved_ = false;
  for (KeyIndex::Entry& entry : table_->index().entries()) {
    const RowState state = entry.state.load(std::memory_order_relaxed);
    if (!state.Has(RowState::kSaving)) continue;
    changed_count_ += saved || state.Has(RowState::kChanged) ? 0 : 1;
    entry.state.store(state.Without(RowState::kSaving).With(saved ? 0U : RowState::kChanged),
                      std::memory_order_release);
  }
  std::erase_if(deleted_keys_, [&](const std::string& key) {
    const Entity* entity = Find(key);
    if (entity == nullptr || !entity->is_absent()) return true;
    const KeyIndex::Found found = Place(key);
    if (found.state.Has(RowState::kChanged)) return false;
    table_->Remove(found);
    return true;
  });
}

}  // namespace manx::features
