#include "cql/token.h"

#include <array>
#include <bit>
#include <limits>

#include "base/bytes.h"

namespace manx::cql {
namespace {

constexpr std::array<std::uint64_t, 2> kFactors{0x87c37b91114253d5, 0x4cf5ad432745937f};

std::uint64_t Scramble(std::uint64_t word, std::size_t lane) {
  return std::rotl(word * kFactors[lane], lane == 0 ? 31 : 33) * kFactors[1 - lane];
}

std::uint64_t Finish(std::uint64_t hash) {
  hash = (hash ^ hash >> 33) * 0xff51afd7ed558ccd;
  hash = (hash ^ hash >> 33) * 0xc4ceb9fe1a85ec53;
  return hash ^ hash >> 33;
}

// The first half of MurmurHash3's x64 128-bit form. No library will do: Cassandra's takes the last bytes as signed.
std::int64_t Murmur3(std::string_view bytes) {
  const std::uint64_t size = bytes.size();
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  for (; bytes.size() >= 16; bytes.remove_prefix(16)) {
    low = (std::rotl(low ^ Scramble(LoadBytes<std::uint64_t>(bytes.data()), 0), 27) + high) * 5 + 0x52dce729;
    high = (std::rotl(high ^ Scramble(LoadBytes<std::uint64_t>(&bytes[8]), 1), 31) + low) * 5 + 0x38495ab5;
  }
  std::array<std::uint64_t, 2> tail{};
  for (std::size_t i = 0; i < bytes.size(); ++i)
    tail[i / 8] ^= static_cast<std::uint64_t>(NumberOf(bytes.substr(i, 1))) << 8 * (i % 8);
  low ^= Scramble(tail[0], 0) ^ size;
  high ^= Scramble(tail[1], 1) ^ size;
  low += high;
  high += low;
  return static_cast<std::int64_t>(Finish(low) + Finish(high));
}

}  // namespace

std::int64_t TokenOf(const Values& values, std::span<const std::size_t> parts) {
  std::string joined;
  if (parts.size() > 1) {
    for (const std::size_t part : parts) joined += BigInt(std::ssize(values[part])).substr(6) + values[part] + '\0';
  }
  const std::int64_t token = Murmur3(parts.size() == 1 ? values[parts[0]] : joined);
  return token == std::numeric_limits<std::int64_t>::min() ? std::numeric_limits<std::int64_t>::max() : token;
}

}  // namespace manx::cql
