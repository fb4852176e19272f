#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "events/batch.h"
#include "features/history/erasure.h"

namespace manx::features {

// The erasures of a stream that its log does not yet show by itself.
class Tombstones {
 public:
  void Add(std::shared_ptr<const Erasure> erasure);

  // By number.
  [[nodiscard]] const std::vector<std::shared_ptr<const Erasure>>& erasures() const { return erasures_; }
  // Of the erasures by one column, or of those by several.
  [[nodiscard]] std::size_t value_count(bool by_several) const { return value_counts_[by_several ? 1 : 0]; }
  // No record from this one on is affected.
  [[nodiscard]] storage::Sequence end() const { return erasures_.empty() ? 0 : erasures_.back()->position; }

  // The events of record `sequence` that still count in a view with this key, or nothing if they all do.
  [[nodiscard]] std::optional<events::Batch> Surviving(const events::Batch& batch, std::span<const Field> fields,
                                                       storage::Sequence sequence,
                                                       std::span<const std::string> key) const;

  // For each event, which has a position of its own, whether it no longer counts in a view with this key.
  [[nodiscard]] std::vector<bool> Erased(const events::Batch& batch, std::span<const Field> fields,
                                         std::span<const storage::Sequence> sequences,
                                         std::span<const std::string> key) const;

  // The record with every erased value of a single field made null, or nothing if it has none. Its events go on
  // counting in the views of other keys.
  [[nodiscard]] std::optional<events::Batch> Blanked(const events::Batch& batch, std::span<const Field> fields,
                                                     storage::Sequence sequence) const;

 private:
  using Positions = std::unordered_map<std::string, storage::Sequence>;  // By value: its latest erasure's.

  std::vector<std::shared_ptr<const Erasure>> erasures_;
  std::map<std::vector<std::string>, Positions> by_names_;
  std::array<std::size_t, 2> value_counts_{};
};

}  // namespace manx::features
