#include "experiments/eval/condition.h"

#include <algorithm>
#include <array>
#include <span>

#include "experiments/eval/javascript.h"

namespace manx::experiments {
namespace {

using Op = Condition::Op;

// Saved groups can nest conditions deeper than any JSON does, and the stack must hold them.
constexpr int kDepthMax = 2048;

std::uint8_t OrderOf(int comparison) {
  return comparison < 0 ? Condition::kBelow : comparison > 0 ? Condition::kAbove : Condition::kEqual;
}

std::uint8_t LooseOrder(const Value& subject, const Condition& condition) {
  if (condition.operand.is_string() && subject.kind() >= Value::Kind::kString) {
    std::string scratch;
    return OrderOf(CompareText(ToText(subject, scratch), condition.operand.string()));
  }
  const double number = ToNumber(subject);
  if (number == condition.number) return Condition::kEqual;
  return number < condition.number ? Condition::kBelow : number > condition.number ? Condition::kAbove : 0;
}

std::uint8_t VersionOrder(const Value& subject, const Condition& condition) {
  constexpr std::size_t kKeptBytesMax = 256;
  thread_local std::string padded;  // Even "1.2.3" outgrows a string's own room.
  const int comparison = CompareText(PaddedVersion(subject, padded), condition.operand.string());
  if (padded.capacity() > kKeptBytesMax) std::string().swap(padded);
  return OrderOf(comparison);
}

class Matcher {
 public:
  explicit Matcher(WorkBudget& budget, const Value* attributes = nullptr, UserFeatures* features = nullptr)
      : budget_(budget), attributes_(attributes), features_(features) {}

  // With `wrapped`, the subject is {"value": subject}.
  bool Test(const Condition& condition, const Value& subject, bool wrapped) {
    if (depth_ == kDepthMax) budget_.SpendAll();
    if (!budget_.Spend(1)) return false;
    ++depth_;
    const bool holds = Branch(condition, subject, wrapped);
    --depth_;
    return holds;
  }

 private:
  struct OpenGroup {
    const Condition* group;
    const OpenGroup* outer;
  };

  bool Branch(const Condition& condition, const Value& subject, bool wrapped) {
    switch (condition.op) {
      case Op::kAll:
        for (const Condition& child : condition.children) {
          if (!Test(child, subject, wrapped)) return false;
        }
        return true;
      case Op::kAny:
      case Op::kNone:
        for (const Condition& child : condition.children) {
          if (Test(child, subject, wrapped)) return condition.op == Op::kAny;
        }
        return condition.op == Op::kNone;
      case Op::kAt:
        if (condition.names_feature && &subject == attributes_ && features_ != nullptr) {
          if (const Value* live = features_->Find(condition.path[1], condition.path[2], budget_))
            return TestAt(condition.children[0], *live, std::span(condition.path).subspan(3));
        }
        if (!wrapped) return TestAt(condition.children[0], subject, condition.path);
        return TestAt(condition.children[0], condition.path[0] == "value" ? subject : Value::Null(),
                      std::span(condition.path).subspan(1));
      case Op::kGroup:
        return TestGroup(*condition.group, subject, wrapped);
      case Op::kSize:
        return subject.is_array() && Test(condition.children[0], LengthOf(subject), false);
      case Op::kAnyItem:
      case Op::kAnyPresent:
        return subject.is_array() && budget_.Spend(subject.array().size() / 8) &&
               std::ranges::any_of(subject.array(), [&](const Value& item) {
                 return (condition.op == Op::kAnyItem || !item.is_null()) && Test(condition.children[0], item, false);
               });
      default:
        return PayToRead(subject, budget_) && Leaf(condition, subject);
    }
  }

  static Value LengthOf(const Value& array) { return Value(static_cast<double>(array.array().size())); }

  bool TestAt(const Condition& test, const Value& root, std::span<const std::string> path) {
    const Value* value = &root;
    for (const std::string& name : path) {
      if (value->is_object()) {
        budget_.Spend(value->object().size() / 4);
        value = &(*value)[name];
      } else if (!value->is_array()) {
        value = &Value::Null();
      } else if (name == "length" && &name == &path.back()) {
        return Test(test, LengthOf(*value), false);
      } else {
        const std::optional<std::uint32_t> index = ArrayIndex(name);
        value = index && *index < value->array().size() ? &value->array()[*index] : &Value::Null();
      }
    }
    return Test(test, *value, false);
  }

  bool TestGroup(const Condition& group, const Value& subject, bool wrapped) {
    for (const OpenGroup* open = open_; open != nullptr; open = open->outer) {
      if (open->group == &group || !budget_.Spend(1)) return false;
    }
    const OpenGroup open{&group, open_};
    open_ = &open;
    const bool holds = Test(group, subject, wrapped);
    open_ = open.outer;
    return holds;
  }

  bool Leaf(const Condition& condition, const Value& subject) {
    const Value& operand = condition.operand;
    std::string scratch;
    switch (condition.op) {
      case Op::kSameText:
        return ToText(subject, scratch) == operand.string();
      case Op::kSameLowerText:
        return ToLowerCase(ToText(subject, scratch)) == operand.string();
      case Op::kSameNumber:
        return ToNumber(subject) == condition.number;
      case Op::kSameTruth:
        return !subject.is_null() && IsTruthy(subject) == operand.boolean();
      case Op::kSameJson:
        return PayToRead(operand, budget_) && StringifyEqual(subject, operand);
      case Op::kStrictlyEqual:
        return StrictlyEqual(subject, operand);
      case Op::kOrder:
        return (LooseOrder(subject, condition) & condition.orders) != 0;
      case Op::kVersionOrder:
        return budget_.Spend(10) && (VersionOrder(subject, condition) & condition.orders) != 0;
      case Op::kType:
        return TypeName(subject) == operand.string();
      case Op::kIn:
        if (!subject.is_array()) return condition.set->Holds(subject);
        return std::ranges::any_of(subject.array(), [&](const Value& item) { return condition.set->Holds(item); });
      case Op::kPattern:
        return condition.pattern->Search(ToText(subject, scratch), budget_);
      default:
        return false;
    }
  }

  WorkBudget& budget_;
  const Value* const attributes_;
  UserFeatures* const features_;
  int depth_ = 0;
  const OpenGroup* open_ = nullptr;
};

// From the first '+' of the last line: JavaScript's `.` stops at a line's end.
std::string_view WithoutBuild(std::string_view version) {
  if (version.find('+') == std::string_view::npos) return version;
  std::size_t line = 0;
  for (const std::string_view line_end : {"\n", "\r", "\u2028", "\u2029"}) {
    if (const std::size_t at = version.rfind(line_end); at != std::string_view::npos) line = std::max(line, at);
  }
  return version.substr(0, version.find('+', line));
}

}  // namespace

std::string_view TypeName(const Value& value) {
  constexpr std::array<std::string_view, 6> kNames{"null", "boolean", "number", "string", "array", "object"};
  return kNames[static_cast<std::size_t>(value.kind())];
}

std::string_view PaddedVersion(const Value& version, std::string& padded) {
  constexpr std::size_t kDigits = 5;
  std::string scratch;
  const bool readable = version.is_number() || (version.is_string() && IsTruthy(version));
  std::string_view text = WithoutBuild(readable ? ToText(version, scratch) : "0");
  if (text.starts_with('v')) text.remove_prefix(1);

  padded.clear();
  std::size_t parts = 0;
  for (std::size_t start = 0; start <= text.size(); ++parts) {
    std::size_t end = start;
    bool numeric = true;
    for (; end < text.size() && text[end] != '.' && text[end] != '-'; ++end) numeric &= IsDigit(text[end]);
    if (parts > 0) padded += '-';
    if (numeric && end > start && end - start < kDigits) padded.append(kDigits - (end - start), ' ');
    padded += text.substr(start, end - start);
    start = end + 1;
  }
  if (parts == 3) padded += "-~";  // So that 1.0.0 comes after 1.0.0-beta.
  return padded;
}

bool PayToRead(const Value& value, WorkBudget& budget) {
  if (value.is_string()) return budget.Spend(value.string().size() / 8);
  if (value.is_object()) return budget.Spend(value.object().size());
  if (!value.is_array()) return true;
  return budget.Spend(2 * value.array().size()) &&
         std::ranges::all_of(value.array(), [&budget](const Value& item) { return PayToRead(item, budget); });
}

bool Holds(const Condition& condition, const Value& attributes, UserFeatures& features, WorkBudget& budget) {
  return Matcher(budget, &attributes, &features).Test(condition, attributes, false);
}

bool HoldsForParent(const Condition& condition, const Value& parent_value, WorkBudget& budget) {
  return Matcher(budget).Test(condition, parent_value, true);
}

}  // namespace manx::experiments
