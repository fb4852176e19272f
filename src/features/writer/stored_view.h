#pragma once

#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "features/history/erasure.h"
#include "features/table/table_writer.h"
#include "features/writer/checkpoint_keys.h"
#include "features/writer/context.h"

namespace manx::features {

// A view's table, its checkpoint, and how far into its stream's log each has come. One thread uses it at a time.
class StoredView {
 public:
  // `fields` are those of the stream that the plan was made for. `progress` is that of the checkpoint at `prefix`,
  // or says where an empty table begins.
  StoredView(Shared& shared, std::shared_ptr<const Plan> plan, std::vector<Field> fields, std::string prefix,
             const Progress& progress);

  // Reads as much of the checkpoint as the memory budget allows.
  Status Load(const std::stop_token& stop);
  // From here on the view's metrics are this table's, or no longer are.
  void SetServing(bool is_serving);

  [[nodiscard]] const std::string& prefix() const { return table()->cold().prefix(); }
  [[nodiscard]] const std::shared_ptr<Table>& table() const { return writer_.table(); }
  [[nodiscard]] const Plan& plan() const { return table()->plan(); }
  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }
  [[nodiscard]] const Progress& progress() const { return progress_; }
  [[nodiscard]] std::size_t changed_count() const { return writer_.changed_count(); }

  // Each write has two steps, so that all that can fail comes before it is logged. No eviction may come between.
  Status Prepare(const events::Batch& batch) { return writer_.Load(batch, shared_.clock.Now()); }
  // Takes the record at progress().position. See TableWriter::Apply() for `cells`.
  void Apply(const events::Batch& batch, EventCells* cells = nullptr);

  Result<std::vector<std::string>> FindErased(const Erasure& erasure) const;
  void Erase(const Erasure& erasure, std::span<const std::string> keys);

  // Applies features::Trim() to these entities.
  Status Trim(std::span<const std::string> keys, Time now, Time forgotten_before);

  // Takes in what readers have loaded, keeps the budget, and does a slice of the work for the next hop.
  RowKeeper::Backlog Tend();
  // Only saved entities can be evicted.
  void KeepBudget();
  enum class Pressure { kNone, kShouldSave, kMustSave };
  [[nodiscard]] Pressure pressure() const;

  // The returned work may run on another thread. Tell EndSave() how it went before calling again.
  std::function<Status()> BeginSave();
  void EndSave(bool saved);

 private:
  Shared& shared_;
  const std::vector<Field> fields_;
  TableWriter writer_;
  Progress progress_;
  MemoryBudget::Share share_;
  std::size_t bytes_max_;
  bool is_serving_ = false;
  Gauge& entities_;
  Gauge& bytes_;
};

}  // namespace manx::features
