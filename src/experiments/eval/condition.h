// GrowthBook's conditions, compiled: paths are split, lists hashed, and versions and patterns prepared.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "experiments/eval/live_features.h"
#include "experiments/eval/pattern.h"
#include "experiments/eval/value.h"
#include "experiments/eval/value_set.h"
#include "experiments/eval/work_budget.h"

namespace manx::experiments {

// A test of one value, the subject. At the root the subject is the user's attributes. By default it holds.
struct Condition {
  enum class Op : std::uint8_t {
    kAll,  // Of `children`.
    kAny,
    kNone,
    kAt,     // The child holds for what lies at `path`.
    kGroup,  // `group` holds, and is not being tested already.
    kSameText,
    kSameLowerText,
    kSameNumber,
    kSameTruth,
    kSameJson,
    kStrictlyEqual,
    kOrder,  // The subject's place beside the operand is one of `orders`.
    kVersionOrder,
    kType,
    kIn,
    kPattern,
    kSize,       // The subject is an array, and the child holds for its length,
    kAnyItem,    // ... for one of its items,
    kAnyPresent  // ... or for one that is not null.
  };
  static constexpr std::uint8_t kBelow = 1;
  static constexpr std::uint8_t kEqual = 2;
  static constexpr std::uint8_t kAbove = 4;

  Op op = Op::kAll;
  std::uint8_t orders = 0;
  bool names_feature = false;  // Whether `path` has the form of a live feature's.
  double number = 0;
  std::vector<Condition> children;
  std::vector<std::string> path;
  Value operand;
  std::shared_ptr<const ValueSet> set;
  std::shared_ptr<const Pattern> pattern;
  const Condition* group = nullptr;
};

struct SavedGroup {
  std::shared_ptr<const ValueSet> members;  // Of a list, bare or typed.
  bool typed_list = false;
  std::optional<std::string> attribute;  // A typed list's own.
  std::unique_ptr<Condition> condition;
};
using SavedGroups = std::map<std::string, SavedGroup, std::less<>>;

// `groups` must outlive the result. A condition on which the SDK would throw never holds.
Condition CompileCondition(const Value& source, const SavedGroups& groups, PatternCompiler& patterns);

// Whether `value` is an object with at least one key, all of which start with '$'.
bool IsOperatorObject(const Value& value);
// The type's name as $type spells it.
std::string_view TypeName(const Value& value);
// Versions compare as this text does. The view points into `padded`.
std::string_view PaddedVersion(const Value& version, std::string& padded);

// Spends what one pass over `value` costs. False once the budget is spent.
bool PayToRead(const Value& value, WorkBudget& budget);

bool Holds(const Condition& condition, const Value& attributes, UserFeatures& features, WorkBudget& budget);
// For a prerequisite, whose attributes are {"value": `parent_value`}.
bool HoldsForParent(const Condition& condition, const Value& parent_value, WorkBudget& budget);

}  // namespace manx::experiments
