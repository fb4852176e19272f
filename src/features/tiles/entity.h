// All that a view knows of one key. An entity never changes: a write makes a new one, so readers need no lock and a
// checkpoint needs no copy. Its state is stored as it lies in memory; docs/storage.md has the layout.
//
// Each event counts in exactly one tile, the coarsest that no window's start will ever cut. Tiles run from newest to
// oldest, so every window is a prefix of them.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "base/time.h"
#include "features/tiles/plan.h"
#include "features/window.h"

namespace manx::features {

struct Tile {
  Minute start = 0;
  std::uint32_t cells_end = 0;
};

struct StateHeader {
  Time newest_event;
  std::uint32_t folded_seconds = 0;  // The clock when the tiles took their sizes. They cannot answer for earlier times.
  std::uint32_t tile_count = 0;
  std::uint32_t cell_count = 0;
  std::uint32_t summary_bytes = 0;

  [[nodiscard]] Time folded() const { return Time(std::chrono::seconds(folded_seconds)); }
  [[nodiscard]] std::size_t StateBytes() const {
    return sizeof(StateHeader) + tile_count * sizeof(Tile) + cell_count * (sizeof(std::uint64_t) + sizeof(Slot)) +
           summary_bytes;
  }
};

// A run of cells.
struct Cells {
  const Slot* slots = nullptr;
  const std::uint64_t* values = nullptr;
  std::size_t count = 0;

  [[nodiscard]] Cells Slice(std::size_t begin, std::size_t end) const {
    return {slots + begin, values + begin, end - begin};
  }
};

class EntityRef;

// The header, tiles, values, slots, summaries and key follow the object in one allocation.
class Entity {
 public:
  // `summaries` holds each summary's state, with its length before it.
  static EntityRef Make(std::string_view key, Time newest_event, std::uint32_t folded_seconds,
                        std::span<const Tile> tiles, std::span<const Cells> cells, std::string_view summaries);
  // From what state() gave.
  static Result<EntityRef> Load(std::string_view key, std::string_view state);
  // Stands for a key that is known to have no events: one that was erased, or looked for on disk in vain.
  static EntityRef Absent(std::string_view key);

  [[nodiscard]] bool is_absent() const { return header_.newest_event == Time::min(); }
  [[nodiscard]] const StateHeader& header() const { return header_; }
  [[nodiscard]] std::span<const Tile> tiles() const {
    return {reinterpret_cast<const Tile*>(this + 1), header_.tile_count};
  }
  [[nodiscard]] Cells cells() const {
    const auto* values = reinterpret_cast<const std::uint64_t*>(tiles().data() + header_.tile_count);
    return {reinterpret_cast<const Slot*>(values + header_.cell_count), values, header_.cell_count};
  }
  [[nodiscard]] std::string_view summaries() const { return state().substr(state().size() - header_.summary_bytes); }
  [[nodiscard]] std::string_view state() const {
    return {reinterpret_cast<const char*>(&header_), header_.StateBytes()};
  }
  [[nodiscard]] std::string_view key() const { return {state().end(), key_bytes_}; }
  [[nodiscard]] std::size_t bytes() const {
    return sizeof references_ + sizeof key_bytes_ + state().size() + key_bytes_;
  }

  // Inlined by force, since g++ takes a function that only prefetches for one with no effect, and drops the call.
  [[gnu::always_inline]] void Prefetch() const {
    const char* start = reinterpret_cast<const char*>(this);
    for (std::size_t offset = 0; offset < kPrefetchBytes; offset += 64) __builtin_prefetch(start + offset);
  }

 private:
  friend class EntityRef;
  // Most entities are smaller, and the processor follows on through those that are not.
  static constexpr std::size_t kPrefetchBytes = 768;

  Entity(const StateHeader& header, std::size_t key_bytes)
      : key_bytes_(static_cast<std::uint32_t>(key_bytes)), header_(header) {}
  // Copies the key; the rest of the state is the caller's to fill.
  static Entity* Allocate(const StateHeader& header, std::string_view key);

  mutable std::atomic<std::uint32_t> references_{0};
  const std::uint32_t key_bytes_;
  const StateHeader header_;
};

// Shares an entity, as std::shared_ptr would, in eight bytes.
class EntityRef {
 public:
  EntityRef() = default;
  explicit EntityRef(const Entity* entity) : entity_(entity) {
    if (entity_ != nullptr) entity_->references_.fetch_add(1, std::memory_order_relaxed);
  }
  EntityRef(const EntityRef& other) : EntityRef(other.entity_) {}
  EntityRef(EntityRef&& other) noexcept : entity_(std::exchange(other.entity_, nullptr)) {}
  EntityRef& operator=(EntityRef other) noexcept {
    std::swap(entity_, other.entity_);
    return *this;
  }
  ~EntityRef() {
    if (entity_ != nullptr && entity_->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) Free(entity_);
  }

  [[nodiscard]] const Entity* get() const { return entity_; }
  const Entity* operator->() const { return entity_; }

 private:
  static void Free(const Entity* entity);

  const Entity* entity_ = nullptr;
};

}  // namespace manx::features
