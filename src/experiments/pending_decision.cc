#include "experiments/pending_decision.h"

#include <utility>

#include "experiments/api/sdk_context.h"

namespace manx::experiments {

PendingDecision::PendingDecision(const SdkContext& context, std::string_view key, Value attributes, Blocking blocking)
    : context_(context),
      key_(key),
      state_(context.flags.Current()),
      attributes_(std::move(attributes)),
      evaluator_(*state_->snapshot, {.attributes = &attributes_}, context.sticky, blocking, &context.features) {}

Result<std::unique_ptr<PendingDecision>> PendingDecision::Make(const SdkContext& context, std::string_view key,
                                                               Value attributes, Blocking blocking) {
  std::unique_ptr<PendingDecision> pending(new PendingDecision(context, key, std::move(attributes), blocking));
  if (!pending->state_->is_known) return FlagsUnknown();
  MANX_ASSIGN(pending->decision_, pending->evaluator_.Evaluate(key));
  return pending;
}

void PendingDecision::Commit() {
  evaluator_.SaveAssignments();
  Record(context_, *state_, key_, decision_);
}

}  // namespace manx::experiments
