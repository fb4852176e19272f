// The sticky documents that are in memory: every one that changed since the last checkpoint, and those read lately.
//
// Only saved documents are evicted, so a unit that is not here is current in the checkpoint. Until one is evicted, a
// unit that is not here has no assignments, and no look-up needs the disk. A unit can be changed without being read:
// its entry is then partial, and holds only the changes. Safe to call from any thread; nothing here waits for a disk.
// In a cluster, the table in PostgreSQL takes the place of both log and checkpoint.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "experiments/sticky/sticky_document.h"

namespace manx::experiments {

class StickyCache {
 public:
  using DocumentPtr = std::shared_ptr<const StickyDocument>;  // Null for a unit with no assignments.

  struct Found {
    std::optional<DocumentPtr> document;  // Empty when only the checkpoint can tell.
    std::uint64_t generation = 0;         // For Fill().
    DocumentPtr part;                     // Of a partial entry.
  };

  struct Unsaved {
    std::string unit;
    DocumentPtr document;
    bool partial = false;
    std::uint64_t version = 0;
  };

  explicit StickyCache(std::size_t bytes_max) : bytes_max_(static_cast<std::ptrdiff_t>(bytes_max)) {}

  // Takes the checkpoint's documents before any other call. False once they no longer fit: give no more then.
  bool Preload(std::string_view unit, StickyDocument stored);

  // As Preload(), for a cache in use. BeginLoad() drops all but the assignments that have yet to be logged. EndLoad()
  // says that Load() has had every document.
  void BeginLoad();
  bool Load(std::string_view unit, StickyDocument stored);
  void EndLoad();

  Found Find(std::string_view unit);
  // Takes what the checkpoint held after the Find() that gave `generation`. Empty if that may be stale by now.
  std::optional<DocumentPtr> Fill(std::string_view unit, StickyDocument stored, std::uint64_t generation);

  // A change that has yet to be logged. False when unsaved changes fill the cache.
  bool Assign(std::string_view unit, const StickyDocument& assignments);
  // A change that is in the log.
  void Apply(const StickyChange& change);
  // A change that is in the checkpoint already.
  void Update(const StickyChange& change);

  // What Assign() changed since the last call, as it stands now: so the log ends with what readers see.
  std::vector<StickyChange> TakeUnlogged();
  // Sorted by unit.
  std::vector<Unsaved> ListUnsaved();
  // The checkpoint now has it.
  void MarkSaved(const Unsaved& saved);

  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] std::size_t unsaved_bytes() const { return static_cast<std::size_t>(unsaved_bytes_.load()); }

 private:
  static constexpr std::size_t kShards = 64;

  struct Entry {
    std::string unit;
    std::shared_ptr<StickyDocument> document;
    std::vector<std::string> unlogged;  // Keys of `document`, sorted.
    std::ptrdiff_t bytes = 0;
    std::uint64_t version = 0;  // Counts the changes since it was last saved.
    bool partial = false;
    bool lent = false;  // Someone may be reading `document`, so a change needs a copy.
  };
  using Place = std::list<Entry>::iterator;

  struct UnitHash {
    std::size_t operator()(std::string_view unit) const;
  };

  struct alignas(64) Shard {
    mutable std::mutex mutex;
    std::unordered_map<std::string_view, Place, UnitHash> index;
    std::list<Entry> saved;  // The least recently used first.
    std::list<Entry> unsaved;
    std::vector<Place> unlogged;
    std::ptrdiff_t bytes = 0;
    std::uint64_t generation = 0;
    bool has_all = true;
    bool has_evicted = false;  // Since BeginLoad().
  };

  Shard& ShardOf(std::string_view unit);
  static DocumentPtr Lend(Entry& entry);

  // These need the shard's lock.
  Place Enter(Shard& shard, std::string_view unit);
  static StickyDocument UnloggedOf(const Entry& entry);
  void Complete(Shard& shard, Entry& entry, StickyDocument stored);
  void Apply(Shard& shard, Entry& entry, const StickyChange& change);
  Place Change(Shard& shard, std::string_view unit);
  void Replace(Shard& shard, Entry& entry, StickyDocument document);
  void Set(Shard& shard, Entry& entry, const StickyDocument& assignments);
  void Grow(Shard& shard, Entry& entry, std::ptrdiff_t bytes);
  static void Remove(Shard& shard, Place saved);
  void Evict(Shard& shard) const;

  std::array<Shard, kShards> shards_;
  const std::ptrdiff_t bytes_max_;
  std::atomic<std::ptrdiff_t> unsaved_bytes_{0};
};

}  // namespace manx::experiments
