#include "media/files/block_sums.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/bytes.h"

namespace manx::media {

struct BlockSums::State {
  XXH3_state_t open_block;
  std::uint64_t size;
  std::string sums;  // Of the whole blocks.
};

BlockSums::BlockSums() : state_(std::make_unique<State>()) { XXH3_64bits_reset(&state_->open_block); }
BlockSums::BlockSums(const BlockSums& other) : state_(std::make_unique<State>(*other.state_)) {}
BlockSums::~BlockSums() = default;

BlockSums& BlockSums::operator=(const BlockSums& other) {
  if (this != &other) *state_ = *other.state_;
  return *this;
}

void BlockSums::Add(std::string_view bytes) {
  auto& [open_block, size, sums] = *state_;
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, kBlockBytes - size % kBlockBytes);
    bytes.remove_prefix(part.size());
    XXH3_64bits_update(&open_block, part.data(), part.size());
    size += part.size();
    if (size % kBlockBytes != 0) continue;
    sums += BytesOf(XXH3_64bits_digest(&open_block));
    XXH3_64bits_reset(&open_block);
  }
}

std::string BlockSums::Encode() const {
  std::string bytes = std::string(BytesOf(state_->size)) + state_->sums;
  if (state_->size % kBlockBytes != 0) bytes += BytesOf(XXH3_64bits_digest(&state_->open_block));
  return bytes;
}

}  // namespace manx::media
