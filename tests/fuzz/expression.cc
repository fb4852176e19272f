// An expression, as a score and as a condition. A row's value must not depend on the rows beside it.
#include <cmath>
#include <limits>

#include "expr/filter.h"
#include "expr/program.h"
#include "fuzz/support.h"

namespace manx::fuzz {
namespace {

constexpr std::size_t kExpressionRows = 19;

// The fields have columns. `any.NAME` is the same column with no declared type, and `row.NAME` a float32 lane.
struct ExpressionData {
  ExpressionData() {
    using Ints = std::numeric_limits<std::int64_t>;
    const std::array<std::int64_t, 6> ints{0, 7, -1, Ints::max(), Ints::min(), (std::int64_t{1} << 53) + 1};
    const std::array<double, 7> floats{0, 4.5, -2, 1e308, 5e-324, 0.1, NAN};
    const std::array<std::string_view, 4> texts{"", "drama", "7", "2024-05-31"};
    for (const Field& field : fields) columns.emplace_back(field.type);
    for (std::size_t row = 0; row < kExpressionRows; ++row) {
      columns[0].AppendInt(ints[row % ints.size()]);
      columns[1].AppendFloat(floats[row % floats.size()]);
      columns[2].AppendText(texts[row % texts.size()]);
      columns[3].AppendInt(static_cast<std::int64_t>(row % 2));
      for (std::size_t lane = 0; lane < 26; ++lane)
        lanes[row][lane] = row == lane ? NAN : static_cast<float>(row + lane);
      rows.push_back(lanes[row].data());
    }
    for (Column& column : columns) {
      column.Truncate(kExpressionRows - 1);
      column.AppendNull();
    }
  }

  std::vector<Field> fields{{"id", ValueType::kInt},
                            {"rating", ValueType::kFloat},
                            {"genre", ValueType::kString},
                            {"seen", ValueType::kBool}};
  std::vector<Column> columns;
  std::array<std::array<float, 26 + 8>, kExpressionRows> lanes{};
  std::vector<const float*> rows;
};

bool RunScore(std::string_view source, const ExpressionData& data) {
  std::vector<const Column*> columns;
  const auto resolve = [&](std::span<const std::string> path) -> Result<expr::Variable> {
    if (path.front() == "row" && !path.back().empty()) {
      columns.push_back(&data.columns[1]);
      return expr::Variable{ValueType::kFloat, expr::Lane{0, static_cast<unsigned char>(path.back().front()) % 26U}};
    }
    for (std::size_t i = 0; i < data.fields.size(); ++i) {
      if (data.fields[i].name != path.back()) continue;
      columns.push_back(&data.columns[i]);
      return path.front() == "any" ? expr::Variable() : expr::Variable{data.fields[i].type, {}, i == 0};
    }
    return InvalidArgument("unknown name");
  };
  const auto program = expr::Program::CompileScore(source, resolve);
  if (!program) return false;
  const std::span<const float* const> table = data.rows;
  const expr::Inputs inputs{columns, {&table, 1}, kNow};
  std::array<double, kExpressionRows> scores{};
  if (!program->Evaluate(inputs, scores)) return false;
  for (std::size_t row = 0; row < kExpressionRows; ++row) {
    double alone = 0;
    Must(program->EvaluateFrom(inputs, row, {&alone, 1}));
    MANX_CHECK(alone == scores[row] || (std::isnan(alone) && std::isnan(scores[row])));
  }
  return true;
}

bool RunCondition(std::string_view source, const ExpressionData& data) {
  const auto filter = expr::Filter::Compile(source, data.fields);
  if (!filter) return false;
  std::vector<std::uint32_t> together;
  std::vector<std::uint32_t> alone;
  filter->Select(data.columns, 0, kExpressionRows, together);
  for (std::size_t row = 0; row < kExpressionRows; ++row) filter->Select(data.columns, row, row + 1, alone);
  MANX_CHECK(together == alone);
  return true;
}

}  // namespace

bool FuzzExpression(std::string_view input) {
  static const ExpressionData data;
  const bool is_score = RunScore(input, data);
  return RunCondition(input, data) || is_score;
}

}  // namespace manx::fuzz
