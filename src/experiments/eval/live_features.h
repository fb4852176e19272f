// Conditions may read the feature store: the path features.VIEW.FEATURE is the user's value at this moment.
#pragma once

#include <forward_list>
#include <optional>
#include <string>
#include <string_view>

#include "experiments/eval/value.h"
#include "experiments/eval/work_budget.h"

namespace manx::experiments {

inline constexpr std::string_view kFeaturesRoot = "features";

// What flags need of the feature store. Safe to call from any thread.
class LiveFeatures {
 public:
  virtual ~LiveFeatures() = default;

  [[nodiscard]] virtual bool Has(std::string_view view, std::string_view feature) const = 0;
  // Nothing when there is no such feature, and null when `attributes` hold no key of its view.
  [[nodiscard]] virtual Result<std::optional<Value>> Read(std::string_view view, std::string_view feature,
                                                          const Value& attributes, Blocking blocking) const = 0;
};

// One user's features. Each is read once, so all the flags of a request see one value.
class UserFeatures {
 public:
  // `store` may be null. Both must outlive this object.
  UserFeatures(const LiveFeatures* store, const Value& attributes) : store_(store), attributes_(attributes) {}

  // Null when there is no such feature, and after a failure. The names must outlive this object.
  const Value* Find(std::string_view view, std::string_view feature, WorkBudget& budget);
  // kWouldBlock, or kConflict for any other.
  std::optional<Error> TakeFailure() { return std::exchange(failure_, std::nullopt); }
  [[nodiscard]] bool failed() const { return failure_.has_value(); }

 private:
  struct Known {
    std::string_view view;
    std::string_view feature;
    std::optional<Value> value;
  };

  const LiveFeatures* const store_;
  const Value& attributes_;
  std::forward_list<Known> known_;
  std::optional<Error> failure_;
};

}  // namespace manx::experiments
