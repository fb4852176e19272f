#include "features/table/row_arena.h"

#include <cstring>
#include <new>
#include <utility>

#include "base/buffer.h"
#include "base/check.h"

namespace manx::features {
namespace {

constexpr std::size_t RoundUp(std::size_t bytes, std::size_t multiple) {
  return (bytes + multiple - 1) / multiple * multiple;
}

}  // namespace

RowArena::RowArena(std::size_t lane_count, std::size_t key_bytes)
    : header_offset_(RoundUp(lane_count * sizeof(float), alignof(RowHeader))),
      row_bytes_(RoundUp(header_offset_ + sizeof(RowHeader) + key_bytes, 64)),
      key_room_(key_bytes == 0 ? 0 : row_bytes_ - header_offset_ - sizeof(RowHeader)) {}

RowArena::~RowArena() {
  for (RowId row = 0; row < row_count_; ++row) Header(row).~RowHeader();
}

bool RowArena::HasKey(RowId row, std::string_view key) const {
  // A key's bytes say where they end, so none is the start of another.
  if (key.size() <= key_room_) return std::memcmp(KeyCopy(row), key.data(), key.size()) == 0;
  return Header(row).entity->key() == key;
}

RowId RowArena::Add(EntityRef entity) {
  if (free_.empty()) {
    MANX_CHECK(row_count_ < RowId{1} << kRowIdBits);
    if (row_count_ % kChunkRows == 0) {
      // Vector code may read a little past the last row.
      pages_.push_back(std::make_unique<Pages>(kChunkRows * row_bytes_ + Buffer::kPadding));
      chunks_[row_count_ >> kChunkBits] = pages_.back()->data();
    }
    new (&Header(row_count_)) RowHeader;
    free_.push_back(row_count_++);
  }
  // The row freed last is the likeliest to be in the cache.
  const RowId row = free_.back();
  free_.pop_back();
  if (key_room_ > 0 && entity.get() != nullptr) entity->key().copy(KeyCopy(row), key_room_);
  Header(row).entity = std::move(entity);
  Header(row).next.store({}, std::memory_order_relaxed);
  return row;
}

void RowArena::Free(RowId row) {
  Header(row).entity = {};
  free_.push_back(row);
}

}  // namespace manx::features
