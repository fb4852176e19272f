#include "media/robots/filter.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "media/robots/pattern.h"

namespace manx::media {
namespace {

constexpr std::size_t kConditionsMax = 1000;
constexpr auto kOperators =
    std::to_array<std::string_view>({"=", "==", "===", "!=", "!==", "<", "<=", ">", ">=", "regex", "!regex", "includes",
                                     "!includes", "empty", "!empty"});

// "20mb" counts in 1024s.
std::optional<double> QuantityOf(const Json& value) {
  if (!value.is_string()) return NumberOf(value);
  const std::string text = Lowered(Trim(PlainText(value)));
  const std::size_t power =
      text.size() > 2 && text.ends_with('b') ? std::string_view("kmgt").find(text[text.size() - 2]) : std::string::npos;
  if (power == std::string::npos) return NumberOf(text);
  const auto number = NumberOf(text.substr(0, text.size() - 2));
  return number ? std::optional(std::ldexp(*number, 10 * (static_cast<int>(power) + 1))) : std::nullopt;
}

bool Equal(const Json& left, const Json& right) {
  if (left.is_number() || right.is_number()) return QuantityOf(left) == QuantityOf(right);
  return PlainText(left) == PlainText(right);
}

bool Includes(const Json& left, const Json& right) {
  if (!left.is_array() && !right.is_array()) return PlainText(left).find(PlainText(right)) != std::string::npos;
  const Json& list = left.is_array() ? left : right;
  return std::any_of(list.begin(), list.end(),
                     [&](const Json& each) { return Equal(each, left.is_array() ? right : left); });
}

Result<bool> Holds(const Json& left, std::string_view test, const Json& right) {
  if (test == "!=" || test == "!==") return Holds(left, test == "!=" ? "=" : "===", right).map(std::logical_not());
  if (test.starts_with('!')) return Holds(left, test.substr(1), right).map(std::logical_not());
  if (test == "===") return (left.is_null() ? Json("") : left) == (right.is_null() ? Json("") : right);
  if (test.starts_with('=')) return Equal(left, right);
  if (test == "empty") return left.empty() || IsEmptyText(left);
  if (test == "includes") return Includes(left, right);
  if (test == "regex") return MatchesPattern(PlainText(right), PlainText(left));
  const auto a = QuantityOf(left);
  const auto b = QuantityOf(right);
  // A missing value is neither above nor below a number.
  if (a.has_value() != b.has_value()) return false;
  const std::partial_ordering order = a ? *a <=> *b : PlainText(left) <=> PlainText(right);
  return (test.ends_with('=') && std::is_eq(order)) || (test.starts_with('<') ? std::is_lt(order) : std::is_gt(order));
}

Json ReadConditions(Parameters& parameters, std::string_view key) {
  const Json& list = parameters.Take(key);
  if (list.is_null()) return nullptr;
  const auto is_condition = [](const Json& each) {
    return each.is_array() && (each.size() == 3 || (each.size() == 2 && PlainText(each[1]).ends_with("empty")));
  };
  if (!list.is_array() || list.size() > kConditionsMax || !std::all_of(list.begin(), list.end(), is_condition)) {
    parameters.Reject(
        key, fmt::format("must be a list of up to {} conditions, each as [left, operator, right]", kConditionsMax));
    return nullptr;
  }
  for (const Json& each : list) {
    const std::string test = PlainText(each[1]);
    if (!parameters.IsPending(each[1]) && std::ranges::find(kOperators, test) == kOperators.end()) {
      parameters.Reject(
          key, fmt::format("has the operator {}, which is not one of {}", Quote(test), fmt::join(kOperators, " ")),
          "FILE_FILTER_INVALID_OPERATOR");
    } else if (test.ends_with("regex") && !parameters.IsPending(each[2])) {
      if (const auto tried = MatchesPattern(PlainText(each[2]), ""); !tried)
        parameters.Reject(key, "is wrong: " + tried.error().message);
    }
  }
  return list;
}

struct FilterSpec {
  static FilterSpec Read(Parameters& parameters) {
    return {ReadConditions(parameters, "accepts"), ReadConditions(parameters, "declines"),
            parameters.Choice("condition_type", {"or", "and"}) == "and", parameters.Flag("error_on_decline", false),
            parameters.Text("error_msg", "One of your files was declined")};
  }

  [[nodiscard]] Result<bool> Met(const Json& conditions) const {
    for (const Json& each : conditions) {
      MANX_ASSIGN(const bool holds, Holds(each[0], PlainText(each[1]), each.back()));
      if (holds != all) return holds;
    }
    return all && !conditions.empty();
  }

  Json accepts;
  Json declines;
  bool all;
  bool fails;
  std::string message;
};

}  // namespace

void CheckFilter(Parameters& parameters) { FilterSpec::Read(parameters); }

Product RunFilter(const Work& work) {
  const auto spec = work.Read(FilterSpec::Read);
  const auto accepted = spec.accepts.is_null() ? Result<bool>(true) : spec.Met(spec.accepts);
  const auto declined =
      accepted.and_then([&](bool passes) { return passes ? spec.Met(spec.declines) : Result<bool>(true); });
  if (!declined) return Refuse("FILE_FILTER_VALIDATION", "{}", declined.error().message);
  if (!*declined) return std::vector{work.input()};
  if (spec.fails) return Refuse("FILE_FILTER_DECLINED_FILE", "{}", spec.message);
  return {};
}

}  // namespace manx::media
