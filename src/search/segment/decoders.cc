#include "search/segment/decoders.h"

#include <algorithm>

#include "base/bytes.h"
#include "search/segment/format.h"

// Highway compiles this file once for each instruction set, and its headers must come in this order.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "search/segment/decoders.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace manx::search::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Words = hn::CappedTag<std::uint32_t, 16>;
constexpr Words kWords;

// The places of each byte's ones.
constexpr auto kOnesOfByte = [] {
  std::array<std::array<std::uint8_t, 8>, 256> table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte) {
    std::size_t count = 0;
    for (std::uint8_t bit = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1) != 0) table[byte][count++] = bit;
    }
  }
  return table;
}();

HWY_INLINE std::uint32_t Ones(std::uint64_t word) { return static_cast<std::uint32_t>(__builtin_popcountll(word)); }
HWY_INLINE std::uint32_t LowZeros(std::uint64_t word) { return static_cast<std::uint32_t>(__builtin_ctzll(word)); }
HWY_INLINE std::uint64_t LowMask(std::uint32_t bits) { return (std::uint64_t{1} << bits) - 1; }

// The lowest 57 bits at least are those from `bit` on; zeros follow them.
HWY_INLINE std::uint64_t BitsAt(const char* bytes, std::uint64_t bit) {
  return LoadBytes<std::uint64_t>(bytes + bit / 8) >> bit % 8;
}

// The place of the one that has `rank` ones below it.
HWY_INLINE std::uint32_t Select(std::uint64_t word, std::uint32_t rank) {
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
  return LowZeros(_pdep_u64(std::uint64_t{1} << rank, word));
#else
  for (; rank > 0; --rank) word &= word - 1;
  return LowZeros(word);
#endif
}

// Adds `bias` to each number.
HWY_INLINE void UnpackBiased(const char* packed, std::uint32_t count, std::uint32_t bits, std::uint32_t bias,
                             std::uint32_t* HWY_RESTRICT out) {
#if HWY_TARGET == HWY_SCALAR
  for (std::uint32_t i = 0; i < count; ++i) {
    out[i] = static_cast<std::uint32_t>(BitsAt(packed, i * bits) & LowMask(bits)) + bias;
  }
#else
  // Eight numbers end on a byte, so those that are `stride` apart lie alike in their vectors.
  const auto lanes = static_cast<std::uint32_t>(hn::Lanes(kWords));
  const std::uint32_t stride = std::max(lanes, 8U);
  const hn::Repartition<std::uint8_t, Words> bytes;
  const auto mask = hn::Set(kWords, static_cast<std::uint32_t>(LowMask(bits)));
  for (std::uint32_t phase = 0; phase < stride; phase += lanes) {
    const auto bit = hn::Add(hn::Mul(hn::Iota(kWords, 0), hn::Set(kWords, bits)), hn::Set(kWords, phase * bits % 8));
    const auto word = hn::ShiftRight<5>(bit);
    const auto low_lanes = hn::IndicesFromVec(kWords, word);
    const auto high_lanes =
        hn::IndicesFromVec(kWords, hn::And(hn::Add(word, hn::Set(kWords, 1)), hn::Set(kWords, lanes - 1)));
    const auto down = hn::And(bit, hn::Set(kWords, 31));
    const auto up = hn::Sub(hn::Set(kWords, 31), down);
    const auto* next = reinterpret_cast<const std::uint8_t*>(packed) + phase * bits / 8;
    for (std::uint32_t i = phase; i < count; i += stride, next += stride * bits / 8) {
      const auto words = hn::BitCast(kWords, hn::LoadU(bytes, next));
      const auto low = hn::Shr(hn::TableLookupLanes(words, low_lanes), down);
      const auto high = hn::Shl(hn::ShiftLeft<1>(hn::TableLookupLanes(words, high_lanes)), up);
      hn::StoreU(hn::Add(hn::And(hn::Or(low, high), mask), hn::Set(kWords, bias)), kWords, out + i);
    }
  }
#endif
}

template <std::uint32_t kStep = 1>
HWY_INLINE hn::Vec<Words> SumLanes(hn::Vec<Words> sums) {
  if constexpr (kStep < hn::MaxLanes(kWords)) {
    const auto last_lane = hn::Set(kWords, static_cast<std::uint32_t>(hn::Lanes(kWords) - 1));
    const auto earlier = hn::And(hn::Sub(hn::Iota(kWords, 0), hn::Set(kWords, kStep)), last_lane);
    const auto moved = hn::TableLookupLanes(sums, hn::IndicesFromVec(kWords, earlier));
    return SumLanes<2 * kStep>(hn::Add(sums, hn::IfThenZeroElse(hn::FirstN(kWords, kStep), moved)));
  } else {
    return sums;
  }
}

HWY_INLINE void Accumulate(std::uint32_t count, std::uint32_t base, std::uint32_t* numbers) {
  const auto lanes = static_cast<std::uint32_t>(hn::Lanes(kWords));
  const auto last_lane = hn::IndicesFromVec(kWords, hn::Set(kWords, lanes - 1));
  auto carry = hn::Set(kWords, base);
  for (std::uint32_t i = 0; i < count; i += lanes) {
    const auto sums = SumLanes(hn::LoadU(kWords, numbers + i));
    hn::StoreU(hn::Add(sums, carry), kWords, numbers + i);
    carry = hn::Add(carry, hn::TableLookupLanes(sums, last_lane));
  }
}

// Bit 0 stands for `first`.
HWY_INLINE void ListOnes(const char* bitset, std::uint32_t size, std::uint32_t first, std::uint32_t* HWY_RESTRICT out) {
  const hn::CappedTag<std::uint32_t, 8> words;
  const hn::Rebind<std::uint8_t, decltype(words)> narrow;
  auto base = hn::Set(words, first);
  for (std::uint32_t i = 0; i < size; ++i) {
    const auto byte = static_cast<std::uint8_t>(bitset[i]);
    for (std::size_t lane = 0; lane < 8; lane += hn::Lanes(words)) {
      const auto places = hn::PromoteTo(words, hn::LoadU(narrow, kOnesOfByte[byte].data() + lane));
      hn::StoreU(hn::Add(places, base), words, out + lane);
    }
    out += Ones(byte);
    base = hn::Add(base, hn::Set(words, 8));
  }
}

HWY_INLINE std::uint32_t HeadOf(const char* run) { return static_cast<std::uint8_t>(*run); }

// The word from byte `offset` on, of a bitset of `size` bytes.
HWY_INLINE std::uint64_t BitsetWord(const char* bitset, std::uint32_t size, std::uint32_t offset) {
  return LoadBytes<std::uint64_t>(bitset + offset) & ~std::uint64_t{0} >> (64 - 8 * std::min(size - offset, 8U));
}

void DecodeSumsHere(const char* run, std::uint32_t count, std::uint32_t base, std::uint32_t* out) {
  if (HeadOf(run) > kRunBitsMax) {
    ListOnes(run + 1, HeadOf(run) - kRunBitsMax, base + 1, out);
  } else {
    UnpackBiased(run + 1, count, HeadOf(run), 1, out);
    Accumulate(count, base, out);
  }
}

void DecodeGapsHere(const char* run, std::uint32_t count, std::uint32_t* out) {
  if (HeadOf(run) <= kRunBitsMax) {
    UnpackBiased(run + 1, count, HeadOf(run), 1, out);
    return;
  }
  std::uint32_t sums[1 + kRunRoom];
  sums[0] = 0;
  ListOnes(run + 1, HeadOf(run) - kRunBitsMax, 1, sums + 1);
  for (std::size_t i = 0; i < count; i += hn::Lanes(kWords)) {
    hn::StoreU(hn::Sub(hn::LoadU(kWords, sums + i + 1), hn::LoadU(kWords, sums + i)), kWords, out + i);
  }
}

void MarkSumsHere(const char* run, std::uint32_t count, std::uint32_t base, std::uint64_t* words) {
  if (HeadOf(run) > kRunBitsMax) {
    const std::uint32_t size = HeadOf(run) - kRunBitsMax;
    const std::uint32_t shift = (base + 1) % 64;
    words += (base + 1) / 64;
    for (std::uint32_t offset = 0; offset < size; offset += 8, ++words) {
      const std::uint64_t word = BitsetWord(run + 1, size, offset);
      words[0] |= word << shift;
      words[1] |= word >> 1 >> (63 - shift);
    }
    return;
  }
  std::uint32_t sums[kRunRoom];
  DecodeSumsHere(run, count, base, sums);
  for (std::uint32_t i = 0; i < count; ++i) words[sums[i] / 64] |= std::uint64_t{1} << sums[i] % 64;
}

std::uint32_t CountSumsHere(const char* run, std::uint32_t count, std::uint32_t base, const std::uint64_t* words) {
  std::uint32_t found = 0;
  if (HeadOf(run) > kRunBitsMax) {
    const std::uint32_t size = HeadOf(run) - kRunBitsMax;
    const std::uint32_t shift = (base + 1) % 64;
    words += (base + 1) / 64;
    for (std::uint32_t offset = 0; offset < size; offset += 8, ++words) {
      found += Ones(BitsetWord(run + 1, size, offset) & (words[0] >> shift | words[1] << 1 << (63 - shift)));
    }
    return found;
  }
  std::uint32_t sums[kRunRoom];
  DecodeSumsHere(run, count, base, sums);
  HWY_UNROLL(4)
  for (std::uint32_t i = 0; i < count; ++i)
    found += static_cast<std::uint32_t>(words[sums[i] / 64] >> sums[i] % 64 & 1);
  return found;
}

void DecodePositionsHere(PositionStream& stream, std::uint32_t first, std::uint32_t count,
                         std::uint32_t* HWY_RESTRICT out) {
  const bool goes_on = first >= stream.next_code;
  std::uint64_t bit = goes_on ? stream.next_bit : 0;
  for (std::uint32_t skipped = goes_on ? first - stream.next_code : first; skipped > 0;) {
    const std::uint64_t word = BitsAt(stream.unary, bit);
    if (Ones(word) >= skipped) {
      bit += Select(word, skipped - 1) + 1;
      break;
    }
    skipped -= Ones(word);
    bit += 64 - bit % 8;
  }
  const std::uint32_t order = stream.order;
  std::uint64_t low_bit = std::uint64_t{first} * order + (bit - first);
  std::uint64_t position = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    const std::uint32_t zeros = LowZeros(BitsAt(stream.unary, bit));
    const std::uint32_t bits = zeros + order;
    position += (BitsAt(stream.low, low_bit) & LowMask(bits)) + LowMask(bits) - LowMask(order);
    out[i] = static_cast<std::uint32_t>(position);
    bit += zeros + 1;
    low_bit += bits;
  }
  stream.next_code = first + count;
  stream.next_bit = bit;
}

void UnpackHere(const char* packed, std::uint32_t count, std::uint32_t bits, std::uint32_t* out) {
  UnpackBiased(packed, count, bits, 0, out);
}

void MatchPackedHere(const char* packed, std::uint32_t count, std::uint32_t bits, std::uint32_t low, std::uint32_t high,
                     std::uint64_t* mask) {
  std::uint32_t above_low[kRunRoom];
  UnpackBiased(packed, count, bits, 0 - low, above_low);
  const auto width = hn::Set(kWords, high - low);
  for (std::size_t i = 0; i < count; i += hn::Lanes(kWords)) {
    const auto distances = hn::LoadU(kWords, above_low + i);
    std::uint64_t matches = 0;
    hn::StoreMaskBits(kWords, hn::Eq(hn::Min(distances, width), distances), reinterpret_cast<std::uint8_t*>(&matches));
    mask[i / 64] |= matches << i % 64;
  }
}

}  // namespace
}  // namespace manx::search::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace manx::search {

HWY_EXPORT(DecodeGapsHere);
HWY_EXPORT(DecodeSumsHere);
HWY_EXPORT(MarkSumsHere);
HWY_EXPORT(CountSumsHere);
HWY_EXPORT(DecodePositionsHere);
HWY_EXPORT(UnpackHere);
HWY_EXPORT(MatchPackedHere);

void DecodeGaps(const char* run, std::uint32_t count, std::uint32_t* out) {
  HWY_DYNAMIC_DISPATCH(DecodeGapsHere)(run, count, out);
}

void DecodeSums(const char* run, std::uint32_t count, std::uint32_t base, std::uint32_t* out) {
  HWY_DYNAMIC_DISPATCH(DecodeSumsHere)(run, count, base, out);
}

void MarkSums(const char* run, std::uint32_t count, std::uint32_t base, std::uint64_t* words) {
  HWY_DYNAMIC_DISPATCH(MarkSumsHere)(run, count, base, words);
}

std::uint32_t CountSums(const char* run, std::uint32_t count, std::uint32_t base, const std::uint64_t* words) {
  return HWY_DYNAMIC_DISPATCH(CountSumsHere)(run, count, base, words);
}

PositionStream OpenPositions(const char* start) {
  const std::uint64_t head = TakeVarint(start);
  return {.unary = start,
          .low = start + (head >> kPositionOrderBits),
          .order = static_cast<std::uint32_t>(head % (1U << kPositionOrderBits)),
          .next_code = 0,
          .next_bit = 0};
}

void DecodePositions(PositionStream& stream, std::uint32_t first, std::uint32_t count, std::uint32_t* out) {
  HWY_DYNAMIC_DISPATCH(DecodePositionsHere)(stream, first, count, out);
}

void Unpack(const char* packed, std::uint32_t count, std::uint32_t bits, std::uint32_t* out) {
  HWY_DYNAMIC_DISPATCH(UnpackHere)(packed, count, bits, out);
}

BlockMask MatchPacked(const char* packed, std::uint32_t count, std::uint32_t bits, std::uint32_t low,
                      std::uint32_t high) {
  BlockMask mask{};
  HWY_DYNAMIC_DISPATCH(MatchPackedHere)(packed, count, bits, low, high, mask.data());
  return mask;
}

}  // namespace manx::search
#endif
