#include "experiments/eval/live_features.h"

#include <utility>

namespace manx::experiments {
namespace {
constexpr std::size_t kReadSteps = 200;
}  // namespace

const Value* UserFeatures::Find(std::string_view view, std::string_view feature, WorkBudget& budget) {
  for (const Known& known : known_) {
    budget.Spend(1);
    if (known.view == view && known.feature == feature) return known.value ? &*known.value : nullptr;
  }
  if (store_ == nullptr || failure_ || !budget.Spend(kReadSteps)) return nullptr;
  Result<std::optional<Value>> read = store_->Read(view, feature, attributes_, budget.blocking());
  if (!read) {
    failure_ = std::move(read.error());
    if (failure_->code != ErrorCode::kWouldBlock) failure_->code = ErrorCode::kConflict;
    return nullptr;
  }
  const std::optional<Value>& value = known_.emplace_front(Known{view, feature, std::move(*read)}).value;
  if (value && value->is_array()) budget.Spend(4 * value->array().size());
  return value ? &*value : nullptr;
}

}  // namespace manx::experiments
