#include "base/bitmap.h"

#include <algorithm>

#include "base/check.h"

namespace manx {
namespace {

// x86-64's baseline has no instruction to count bits. A clone is chosen before a sanitizer has started.
#if defined(__x86_64__) && !defined(MANX_SANITIZED)
__attribute__((target_clones("popcnt", "default")))
#endif
std::uint32_t
CountBits(std::span<const std::uint64_t> words) {
  std::uint32_t count = 0;
  for (const std::uint64_t word : words) count += static_cast<std::uint32_t>(std::popcount(word));
  return count;
}

}  // namespace

Bitmap Bitmap::Full(std::uint32_t size) {
  Bitmap all(size);
  std::fill_n(all.words_.begin(), size / 64, ~std::uint64_t{0});
  all.words_[size / 64] = (std::uint64_t{1} << (size % 64)) - 1;
  return all;
}

std::uint32_t Bitmap::Count() const { return CountBits(words_); }

void Bitmap::Intersect(const Bitmap& other) {
  MANX_CHECK(size_ == other.size_);
  for (std::size_t index = 0; index < words_.size(); ++index) words_[index] &= other.words_[index];
}

void Bitmap::Unite(const Bitmap& other) {
  MANX_CHECK(size_ == other.size_);
  for (std::size_t index = 0; index < words_.size(); ++index) words_[index] |= other.words_[index];
}

void Bitmap::Subtract(const Bitmap& other) {
  MANX_CHECK(size_ == other.size_);
  for (std::size_t index = 0; index < words_.size(); ++index) words_[index] &= ~other.words_[index];
}

}  // namespace manx
