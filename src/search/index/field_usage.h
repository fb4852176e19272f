#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "search/types.h"

namespace manx::search {

enum class FieldUse : std::uint8_t {
  kQuery,
  kPhrase,  // A query that needs positions; count it as a kQuery too.
  kSort,
  kAggregation,
  kHighlight,
};
inline constexpr std::size_t kFieldUses = 5;
inline constexpr std::array<std::string_view, kFieldUses> kFieldUseNames{"query", "phrase", "sort", "aggregation",
                                                                         "highlight"};

// How many searches used each field of one index. Safe to call from any thread; it takes no lock.
class FieldUsage {
 public:
  static constexpr FieldId kFieldsMax = 4096;  // Fields beyond it are not counted.

  FieldUsage() = default;
  FieldUsage(const FieldUsage&) = delete;
  FieldUsage& operator=(const FieldUsage&) = delete;
  ~FieldUsage();

  // Call these once for each search that is answered, and once for each of its fields and uses.
  void AddSearch(std::uint64_t count = 1) { searches_.fetch_add(count, std::memory_order_relaxed); }
  void Add(FieldId field, FieldUse use, std::uint64_t count = 1);

  [[nodiscard]] std::uint64_t searches() const { return searches_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t Count(FieldId field, FieldUse use) const;

  // The stored form, and its addition to these counts.
  [[nodiscard]] std::string Encode() const;
  void AddEncoded(std::string_view bytes);

 private:
  static constexpr FieldId kPageFields = 64;
  using Page = std::array<std::array<std::atomic<std::uint64_t>, kFieldUses>, kPageFields>;

  std::atomic<std::uint64_t> searches_{0};
  std::array<std::atomic<Page*>, kFieldsMax / kPageFields> pages_{};  // Owned; made on first use.
};

}  // namespace manx::search
