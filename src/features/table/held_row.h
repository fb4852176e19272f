#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "features/tiles/evaluator.h"

namespace manx::features {

// An entity and its ready row, outside any Table. Immutable.
struct HeldRow {
  EntityRef entity;
  std::vector<float> lanes = {};  // With 64 bytes to spare. Empty when each reading must work them out.
  Time stale_at = Time::min();
  std::uint64_t plan_number = 0;
  std::uint64_t table_hash = 0;
};

// One thread uses it. The plan must outlive it.
class RowMaker {
 public:
  RowMaker(const Plan& plan, std::uint64_t plan_number, std::uint64_t table_hash, Time now);

  std::shared_ptr<const HeldRow> Make(EntityRef entity);

 private:
  const HeldRow blank_;
  const Horizon horizon_;
  Evaluator evaluator_;
};

}  // namespace manx::features
