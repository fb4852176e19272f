#include "features/table/held_row.h"

#include <utility>

namespace manx::features {
namespace {

std::size_t LanesWorthKeeping(const Plan& plan) {
  return plan.has_decays ? 0 : plan.lane_count + Buffer::kPadding / sizeof(float);
}

}  // namespace

RowMaker::RowMaker(const Plan& plan, std::uint64_t plan_number, std::uint64_t table_hash, Time now)
    : blank_{.lanes = std::vector<float>(LanesWorthKeeping(plan)),
             .plan_number = plan_number,
             .table_hash = table_hash},
      horizon_(plan, now),
      evaluator_(Evaluator::ForRows(plan)) {}

std::shared_ptr<const HeldRow> RowMaker::Make(EntityRef entity) {
  auto row = std::make_shared<HeldRow>(blank_);
  if (!row->lanes.empty())
    row->stale_at = evaluator_.FillRow(entity->is_absent() ? nullptr : entity.get(), horizon_, row->lanes.data());
  row->entity = std::move(entity);
  return row;
}

}  // namespace manx::features
