#include "expr/plan.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

namespace manx::expr {
namespace {

// A block's registers and rows should stay in the first-level cache, but each step also has a fixed cost.
constexpr std::size_t kBlockBytes = std::size_t{32} << 10;
constexpr std::size_t kBlockRowsMin = 64;

std::span<const NodeId> OperandsOf(const Node& node) { return std::span(node.operands).first(OperandCount(node.op)); }

// Operands before their users, depth first so that few results are alive at once.
std::vector<NodeId> EvaluationOrder(const Graph& graph, NodeId root) {
  std::vector<NodeId> order;
  std::vector<bool> placed(graph.size());
  std::vector<NodeId> path{root};
  while (!path.empty()) {
    const auto operands = OperandsOf(graph[path.back()]);
    const auto missing = std::ranges::find_if(operands, [&](NodeId id) { return !placed[id]; });
    if (missing != operands.end()) {
      path.push_back(*missing);
      continue;
    }
    placed[path.back()] = true;
    order.push_back(path.back());
    path.pop_back();
  }
  return order;
}

// All of a step but its registers.
Step StepOf(Graph& graph, const Node& node) {
  Step step{.op = node.op, .comparison = node.comparison, .index = node.index};
  if (node.op == Op::kVariable || node.op == Op::kExact) {
    VariableUse& use = graph.variables[node.index];
    step.sources[0].index = node.index;
    if (node.op == Op::kVariable && use.variable.lane) {
      step.lane = *use.variable.lane;
      use.reads_lane = true;
    } else {
      step.op = Op::kExact;
      use.reads_column = true;
    }
  } else if (node.op == Op::kDot) {
    const Dot& dot = graph.dots[node.index];
    step.lane.table = dot.table;
    for (VariableUse& use : graph.variables) use.reads_lane |= use.variable.lane && dot.Reads(*use.variable.lane);
  } else if (node.op == Op::kColumnCompare || node.op == Op::kColumnIn || node.op == Op::kColumnTime) {
    for (std::size_t i = 0; i < (node.op == Op::kColumnCompare ? 2 : 1); ++i) {
      const Node& source = graph[node.operands[i]];
      step.sources[i] = {source.is_constant(), source.index};
      if (!source.is_constant()) graph.variables[source.index].reads_column = true;
    }
  }
  return step;
}

void PlanPrefetching(Plan& plan) {
  std::map<std::size_t, std::set<std::uint32_t>> lines_by_table;
  for (const VariableUse& use : plan.variables) {
    if (!use.reads_lane) continue;
    const Lane lane = *use.variable.lane;
    lines_by_table[lane.table].insert(static_cast<std::uint32_t>(lane.index - lane.index % kLanesPerLine));
  }
  for (Step& step : plan.steps) {
    if (step.op != Op::kVariable && step.op != Op::kDot) continue;
    std::set<std::uint32_t> lines = std::exchange(lines_by_table[step.lane.table], {});
    plan.line_count += lines.size();
    if (step.op == Op::kDot) {
      for (const Dot::Piece& piece : plan.dots[step.index].pieces) {
        lines.erase(static_cast<std::uint32_t>(piece.first_lane - piece.first_lane % kLanesPerLine));
      }
    }
    step.lines.assign(lines.begin(), lines.end());
  }
}

std::size_t BlockRows(const Plan& plan) {
  // Only lanes that are gathered one at a time come back to their rows.
  const bool gathers = std::ranges::count(plan.steps, Op::kVariable, &Step::op) > 1;
  const std::size_t row_bytes =
      plan.register_count * sizeof(double) + (gathers ? plan.line_count * kLanesPerLine * sizeof(float) : 0);
  const std::size_t rows = std::clamp(kBlockBytes / (row_bytes + 1), kBlockRowsMin, Plan::kBlockRowsMax);
  return rows - rows % kVectorLanes;
}

}  // namespace

Plan Plan::Make(Graph graph, NodeId root) {
  const std::vector<NodeId> order = EvaluationOrder(graph, root);
  std::vector<std::size_t> users_left(graph.size());
  for (const NodeId id : order) {
    for (const NodeId operand : OperandsOf(graph[id])) ++users_left[operand];
  }

  Plan plan;
  std::vector<Source> places(graph.size());
  std::vector<std::size_t> free_registers;
  for (const NodeId id : order) {
    const Node& node = graph[id];
    if (node.is_constant()) {
      places[id] = {.is_constant = true, .index = plan.constants.size()};
      plan.constants.push_back(Vector::Of(node.number));
      continue;
    }
    Step step = StepOf(graph, node);
    for (std::size_t i = 0; i < OperandCount(node.op); ++i) {
      const Source source = places[node.operands[i]];
      step.sources[i] = source;
      if (--users_left[node.operands[i]] == 0 && !source.is_constant) free_registers.push_back(source.index);
    }
    if (free_registers.empty()) free_registers.push_back(plan.register_count++);
    step.target = free_registers.back();
    free_registers.pop_back();
    places[id] = {.index = step.target};
    plan.steps.push_back(std::move(step));
  }
  plan.result = places[root];
  plan.variables = std::move(graph.variables);
  plan.literals = std::move(graph.literals);
  plan.sets = std::move(graph.sets);
  plan.dots = std::move(graph.dots);
  PlanPrefetching(plan);
  plan.block_rows = BlockRows(plan);
  return plan;
}

}  // namespace manx::expr
