#pragma once

#include <memory>
#include <string_view>

#include "experiments/eval/evaluator.h"

namespace manx::experiments {

struct FlagState;
struct SdkContext;

// One flag, decided for a caller in this process. It has no effect until Commit(), so the caller can first see whether
// the user will get what was decided.
class PendingDecision {
 public:
  // Fails as Evaluator::Evaluate() does. `context` and `key` must outlive the result.
  static Result<std::unique_ptr<PendingDecision>> Make(const SdkContext& context, std::string_view key,
                                                       Value attributes, Blocking blocking);

  [[nodiscard]] const Decision& decision() const { return decision_; }
  // Saves sticky assignments and logs the exposures.
  void Commit();

 private:
  PendingDecision(const SdkContext& context, std::string_view key, Value attributes, Blocking blocking);

  const SdkContext& context_;
  const std::string_view key_;
  const std::shared_ptr<const FlagState> state_;
  const Value attributes_;
  Evaluator evaluator_;
  Decision decision_;
};

}  // namespace manx::experiments
