// A view's entities in memory, each with its ready row. Under a memory budget, the others are on disk.
//
// One thread writes, and any number read with no lock. A published row never changes: the writer fills a new one,
// swaps the key's state in the index, and frees the old row once no reader can hold it (base/epoch.h).
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "features/table/cold_entities.h"
#include "features/table/key_index.h"
#include "features/table/keys.h"
#include "features/table/row_arena.h"
#include "features/tiles/plan.h"

namespace manx::features {

class Table {
 public:
  Table(std::shared_ptr<const Plan> plan, std::unique_ptr<ColdEntities> cold);
  ~Table();

  [[nodiscard]] const Plan& plan() const { return *plan_; }
  [[nodiscard]] bool key_is_one_int() const { return key_is_one_int_; }
  [[nodiscard]] const RowArena& rows() const { return rows_; }
  [[nodiscard]] ColdEntities& cold() const { return *cold_; }
  // Whether a key with no row may be on disk. Ask after the search for it.
  [[nodiscard]] bool is_partial() const { return is_partial_; }

  // These, and all that they lead to, are for the writer or under an EpochGuard.
  [[nodiscard]] const KeyIndex& index() const { return *index_.load(); }
  [[nodiscard]] KeyIndex::Found Find(const KeyIndex& index, Key key) const {
    return index.Find(index.Home(key.word), key.word, [&](RowState state) {
      return key_is_one_int_ || (state.has_row() && rows_.HasKey(state.row(), key.bytes));
    });
  }
  // Starts loading the header that Find() will probably lead to.
  [[gnu::always_inline]] void PrefetchHeader(const KeyIndex& index, std::uint64_t word) const {
    __builtin_prefetch(&rows_.Header(KeyIndex::FindInLine(index.Home(word), word).row()));
  }

  // The rest is for the writer alone.

  // Makes room for `count` more keys, which may replace the index and so end every Found.
  void Reserve(std::size_t count);
  // Replaces an index that is far too large.
  void Shrink();
  RowId AddRow(EntityRef entity);
  // Makes `state` that of the key that Find() was given, and retires the rows that `state` does not go on to use.
  void Publish(KeyIndex::Found found, std::uint64_t word, RowState state);
  // Takes a key out of memory.
  void Remove(KeyIndex::Found found);
  void BecomePartial() { is_partial_ = true; }
  // Frees what no reader holds any more. Call it often, while that memory is still in the cache.
  void Collect();

  [[nodiscard]] std::size_t size() const { return size_; }
  // Changes whenever the index is replaced.
  [[nodiscard]] std::uint64_t index_number() const { return index_number_; }
  // What its entities take, and what it holds beyond that in rows that are free or prepared.
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] std::size_t spare_bytes() const { return rows_.bytes() - size_ * rows_.row_bytes(); }

 private:
  struct Retired {
    std::uint64_t epoch = 0;
    std::vector<RowId> rows;
    std::vector<std::unique_ptr<KeyIndex>> indexes;
  };

  [[nodiscard]] std::optional<std::uint64_t> FirstSerial(std::size_t capacity) const;
  void Reindex(std::size_t count);
  void Retire(RowState state, RowId kept);

  const std::shared_ptr<const Plan> plan_;
  const std::unique_ptr<ColdEntities> cold_;
  const bool key_is_one_int_;
  std::unique_ptr<KeyIndex> owned_index_;
  std::atomic<const KeyIndex*> index_;
  std::atomic<bool> is_partial_ = false;
  RowArena rows_;
  std::size_t size_ = 0;
  std::size_t entries_taken_ = 0;  // Vacated ones included.
  std::uint64_t index_number_ = 1;
  std::size_t entity_bytes_ = 0;
  Retired retiring_;
  std::deque<Retired> retired_;
};

}  // namespace manx::features
