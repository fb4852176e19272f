// What a ranker needs from a feature store. The application wires the two together.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/column.h"
#include "base/result.h"
#include "base/time.h"

namespace manx::rank {

struct FeatureShape {
  std::string name;
  ValueType type = ValueType::kFloat;
  // Its place in a ready row. Strings and lists have none.
  std::optional<std::size_t> lane;
  // An int copied from events (last, min, max): it may be an id, which float32 would round.
  bool may_be_id = false;
};

struct ViewShape {
  std::string name;
  std::vector<Field> key;
  std::vector<FeatureShape> features;
  // Other names under which a key's column may come, each with that part's name.
  std::vector<std::pair<std::string, std::string>> key_aliases;
};

// Some entities of one view, as they stood at one moment. Use and destroy it on the thread that read it, and soon:
// the store frees nothing while it lives.
class EntityRows {
 public:
  virtual ~EntityRows() = default;

  // One ready row per key, never nullptr: float32 values by lane, NaN for null. The rows have not been touched, so
  // prefetch them. 64 bytes past a row's last lane may be read, and hold anything.
  [[nodiscard]] virtual std::span<const float* const> rows() const = 0;

  // One feature in its own type, unrounded. It costs some hundreds of nanoseconds a key.
  [[nodiscard]] virtual Column Exact(std::size_t feature) const = 0;
};

class FeatureSource {
 public:
  virtual ~FeatureSource() = default;

  // `view` is a position among the shapes that the ranker was compiled with. `key` has a column for each part, of
  // that part's type, all of one length and with no empty value. Only the view's `features` will be used. Safe to call
  // from any thread.
  [[nodiscard]] virtual Result<std::unique_ptr<EntityRows>> Read(std::size_t view, std::span<const Column* const> key,
                                                                 std::span<const std::size_t> features, Time now,
                                                                 Blocking blocking) const = 0;

  // Whether what was read from `since` on may be older than the store promises.
  [[nodiscard]] virtual bool IsStale(std::chrono::steady_clock::time_point /*since*/) const { return false; }
};

}  // namespace manx::rank
