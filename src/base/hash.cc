#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/entropy.h"

namespace manx {

std::uint64_t HashBytes(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

Hash128 HashBytes128(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

std::uint64_t ProcessSeed() {
  static const std::uint64_t seed = FreshRandomBits();
  return seed;
}

}  // namespace manx
