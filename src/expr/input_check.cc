#include "expr/input_check.h"

#include <string_view>

namespace manx::expr {
namespace {

std::string_view KindName(bool is_text) { return is_text ? "text" : "a number"; }

bool IsAllNull(const Column& column) {
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (!column.IsNull(row)) return false;
  }
  return true;
}

Status RequireKind(const VariableUse& use, const Column& column, bool text) {
  if (IsText(column) == text || IsAllNull(column)) return {};
  return InvalidArgument("{} is {}, but the expression uses it as {}", use.name, KindName(!text), KindName(text));
}

Status RequireTruth(const VariableUse& use, const Column& column) {
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (!column.IsNull(row) && (IsText(column) || (column.Number(row) != 0 && column.Number(row) != 1))) {
      return InvalidArgument("{} is used as a condition, so it must be true, false, 1, 0 or null", use.name);
    }
  }
  return {};
}

Status CheckComparison(const Plan& plan, const Step& step, std::span<const Column* const> columns) {
  const Source a = step.sources[step.sources[0].is_constant ? 1 : 0];
  const Source b = step.sources[step.sources[0].is_constant ? 0 : 1];
  const Column& first = *columns[a.index];
  if (b.is_constant) return RequireKind(plan.variables[a.index], first, IsText(plan.literals[b.index]));
  const Column& second = *columns[b.index];
  if (IsText(first) == IsText(second) || IsAllNull(first) || IsAllNull(second)) return {};
  return InvalidArgument("{} is {} and {} is {}, so they cannot be compared", plan.variables[a.index].name,
                         KindName(IsText(first)), plan.variables[b.index].name, KindName(IsText(second)));
}

}  // namespace

Status CheckInputs(const Plan& plan, std::span<const Column* const> columns) {
  for (std::size_t i = 0; i < plan.variables.size(); ++i) {
    const VariableUse& use = plan.variables[i];
    if (use.is_condition && use.reads_column && !use.variable.type) MANX_TRY(RequireTruth(use, *columns[i]));
  }
  for (const Step& step : plan.steps) {
    if (step.op == Op::kColumnCompare) MANX_TRY(CheckComparison(plan, step, columns));
    if (step.op != Op::kExact && step.op != Op::kColumnIn) continue;
    const std::size_t variable = step.sources[0].index;
    const bool text = step.op == Op::kColumnIn && !plan.sets[step.index].texts.empty();
    MANX_TRY(RequireKind(plan.variables[variable], *columns[variable], text));
  }
  return {};
}

}  // namespace manx::expr
