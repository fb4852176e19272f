#include <algorithm>
#include <array>
#include <utility>

#include "experiments/eval/condition.h"
#include "experiments/eval/javascript.h"

namespace manx::experiments {
namespace {

using Op = Condition::Op;

Condition Never() { return {.op = Op::kAny}; }

Condition Over(Op op, Condition child) {
  Condition parent{.op = op};
  parent.children.push_back(std::move(child));
  return parent;
}

Condition Not(Condition condition) { return Over(Op::kNone, std::move(condition)); }

Condition AllOf(std::vector<Condition> parts) {
  if (parts.size() == 1) return std::move(parts[0]);
  return {.op = Op::kAll, .children = std::move(parts)};
}

Condition At(std::string_view path, Condition test) {
  Condition at = Over(Op::kAt, std::move(test));
  for (std::size_t start = 0; start <= path.size();) {
    const std::size_t end = std::min(path.find('.', start), path.size());
    at.path.emplace_back(path.substr(start, end - start));
    start = end + 1;
  }
  at.names_feature = at.path.size() >= 3 && at.path[0] == kFeaturesRoot;
  return at;
}

// 0 for a name that is no comparison.
std::uint8_t OrdersOf(std::string_view name) {
  constexpr std::array<std::string_view, 7> kByBits{"", "lt", "eq", "lte", "gt", "ne", "gte"};
  const auto* found = std::ranges::find(kByBits, name);
  return found == kByBits.end() ? 0 : static_cast<std::uint8_t>(found - kByBits.begin());
}

class Compiler {
 public:
  Compiler(const SavedGroups& groups, PatternCompiler& patterns) : groups_(groups), patterns_(patterns) {}

  Condition Run(const Value& source) {
    Condition condition = Keys(source);
    return broken_ ? Never() : std::move(condition);
  }

 private:
  Condition Keys(const Value& source) {
    broken_ |= source.is_null() || (source.is_string() && IsTruthy(source));
    std::vector<Condition> parts;
    if (source.is_object()) {
      for (const auto& [key, value] : source.object()) parts.push_back(Key(key, value));
    } else if (source.is_array()) {
      for (const Value& item : source.array()) parts.push_back(Key(std::to_string(parts.size()), item));
    }
    return AllOf(std::move(parts));
  }

  Condition Key(std::string_view key, const Value& value) {
    if (key == "$and") return List(Op::kAll, value);
    if (key == "$or") return List(Op::kAny, value);
    if (key == "$nor") return Not(List(Op::kAny, value));
    if (key == "$not") return Not(Keys(value));
    if (key == "$savedGroup") return GroupReference(value);
    return At(key, Test(value, false));
  }

  // An empty one holds, also for $or.
  Condition List(Op op, const Value& items) {
    broken_ |= items.is_null() || (items.is_string() && IsTruthy(items));
    if (!items.is_array() || items.array().empty()) return {};
    Condition list{.op = op};
    for (const Value& item : items.array()) list.children.push_back(Keys(item));
    return list;
  }

  [[nodiscard]] Condition GroupReference(const Value& reference) const {
    const Value* attribute = reference.Find("attributeKey");
    if (!reference["id"].is_string() || (attribute != nullptr && !attribute->is_string())) return Never();
    const auto found = groups_.find(reference["id"].string());
    if (found == groups_.end()) return Never();
    const SavedGroup& group = found->second;
    if (group.condition) return {.op = Op::kGroup, .group = group.condition.get()};
    if (!group.typed_list || (attribute == nullptr && !group.attribute)) return Never();
    return At(attribute != nullptr ? attribute->string() : *group.attribute, {.op = Op::kIn, .set = group.members});
  }

  Condition Test(const Value& expected, bool ignore_case) {
    if (expected.is_string() && ignore_case) {
      return {.op = Op::kSameLowerText, .operand = Value(ToLowerCase(expected.string()))};
    }
    if (expected.is_string()) return {.op = Op::kSameText, .operand = expected};
    if (expected.is_number()) return {.op = Op::kSameNumber, .number = expected.number()};
    if (expected.is_bool()) return {.op = Op::kSameTruth, .operand = expected};
    if (!IsOperatorObject(expected)) return {.op = Op::kSameJson, .operand = expected};
    std::vector<Condition> parts;
    for (const auto& [name, operand] : expected.object()) parts.push_back(Operator(name, operand));
    return AllOf(std::move(parts));
  }

  Condition Operator(std::string_view name, const Value& operand) {
    if (name == "$eq") return {.op = Op::kStrictlyEqual, .operand = operand};
    if (name == "$ne") return Not(Operator("$eq", operand));
    if (name == "$exists") return Operator(IsTruthy(operand) ? "$ne" : "$eq", Value::Null());
    if (name == "$type") return operand.is_string() ? Condition{.op = Op::kType, .operand = operand} : Never();
    if (name == "$not") return Not(Test(operand, false));
    if (name == "$size") return Over(Op::kSize, Test(operand, false));
    if (name == "$elemMatch")
      return Over(Op::kAnyPresent, IsOperatorObject(operand) ? Test(operand, false) : Keys(operand));
    if (name == "$all" || name == "$alli") return HasAll(operand, name == "$alli");
    if (name == "$regex" || name == "$regexi") return Matches(operand, name == "$regexi");
    if (name == "$in" || name == "$ini" || name == "$nin" || name == "$nini") {
      if (!operand.is_array()) return Never();
      Condition in{.op = Op::kIn, .set = std::make_shared<ValueSet>(operand.array(), name.ends_with('i'))};
      return name.starts_with("$n") ? Not(std::move(in)) : std::move(in);
    }
    if (name == "$inGroup" || name == "$notInGroup") {
      const auto group = groups_.find(ToText(operand));
      if (group != groups_.end() && !group->second.members) return Never();
      Condition in = group == groups_.end() ? Never() : Condition{.op = Op::kIn, .set = group->second.members};
      return name == "$inGroup" ? std::move(in) : Not(std::move(in));
    }
    if (const std::uint8_t orders = OrdersOf(name.substr(1))) {
      // The operand stays only where it would be compared as text.
      const bool textual = operand.kind() >= Value::Kind::kString;
      return {.op = Op::kOrder,
              .orders = orders,
              .number = ToNumber(operand),
              .operand = textual ? Value(ToText(operand)) : Value()};
    }
    if (const std::uint8_t orders = name.starts_with("$v") ? OrdersOf(name.substr(2)) : 0) {
      std::string padded;
      PaddedVersion(operand, padded);
      return {.op = Op::kVersionOrder, .orders = orders, .operand = Value(std::move(padded))};
    }
    return Never();
  }

  Condition HasAll(const Value& operand, bool ignore_case) {
    if (!operand.is_array()) return Never();
    std::vector<Condition> parts{{.op = Op::kType, .operand = Value("array")}};
    for (const Value& item : operand.array()) parts.push_back(Over(Op::kAnyItem, Test(item, ignore_case)));
    return AllOf(std::move(parts));
  }

  Condition Matches(const Value& operand, bool ignore_case) {
    auto pattern = operand.is_string() ? patterns_.Compile(operand.string(), ignore_case) : nullptr;
    if (!pattern) return Never();
    return {.op = Op::kPattern, .pattern = std::move(pattern)};
  }

  const SavedGroups& groups_;
  PatternCompiler& patterns_;
  bool broken_ = false;
};

}  // namespace

Condition CompileCondition(const Value& source, const SavedGroups& groups, PatternCompiler& patterns) {
  return IsTruthy(source) ? Compiler(groups, patterns).Run(source) : Condition();
}

bool IsOperatorObject(const Value& value) {
  return value.is_object() && !value.object().empty() &&
         std::ranges::all_of(value.object(), [](const Value::Member& member) { return member.key.starts_with('$'); });
}

}  // namespace manx::experiments
