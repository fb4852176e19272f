#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "events/batch.h"
#include "features/table/event_groups.h"
#include "features/table/row_keeper.h"
#include "features/table/table.h"
#include "features/tiles/event_cells.h"
#include "features/tiles/updater.h"

namespace manx::features {

// The one writer of a table. One thread uses it at a time, and `now` never decreases from call to call.
class TableWriter {
 public:
  explicit TableWriter(std::shared_ptr<Table> table);

  [[nodiscard]] const std::shared_ptr<Table>& table() const { return table_; }

  // Brings entities into memory. They stay at least until the next Evict().
  Status Load(const events::Batch& batch, Time now);
  Status Load(std::span<const std::string_view> keys, Time now);

  // Readers see the events when it returns. They must all be before `now`, and their entities loaded. With `cells`,
  // which must be of a plan with the same layout, that decides what an event adds.
  void Apply(const events::Batch& batch, Time now, EventCells* cells = nullptr);

  // Null when it is not in memory.
  [[nodiscard]] const Entity* Find(std::string_view key) const;
  // Adds an entity as the checkpoint holds it, unless its key is in memory.
  void Restore(EntityRef entity, const Horizon& horizon);
  // Makes it its key's present version. An absent one deletes the key.
  void Replace(EntityRef entity, const Horizon& horizon);

  // Takes saved entities out of memory, first those that have not been used lately, until the table is within
  // `bytes` or none is left.
  void Evict(std::size_t bytes);

  RowKeeper::Backlog Sweep(Time now);

  [[nodiscard]] std::size_t changed_count() const { return changed_count_; }
  // The entities that changed since the last call. Tell EndSave() what became of them before calling again.
  std::vector<EntityRef> BeginSave();
  void EndSave(bool saved);

 private:
  [[nodiscard]] KeyIndex::Found Place(std::string_view key) const;
  void ApplyGroups(const EventCells& cells, const Horizon& horizon);

  const std::shared_ptr<Table> table_;
  RowKeeper keeper_;
  EventCells cells_;
  EventGroups groups_;
  Updater updater_;
  std::size_t changed_count_ = 0;
  std::size_t eviction_cursor_ = 0;
  bool all_are_unsaved_ = false;           // Evict() found nothing, and no entity has been saved or restored since.
  std::vector<std::string> deleted_keys_;  // Their absent entities stay until a checkpoint has them.
};

}  // namespace manx::features
