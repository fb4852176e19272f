// Scores a batch of candidates by an expression over their features, or by a tree model over several. It knows nothing
// of HTTP.
//
// Ranking has two steps: Read() finds the rows and columns that the score uses, and Score() works on those alone.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/column.h"
#include "base/result.h"
#include "base/time.h"
#include "expr/program.h"
#include "rank/feature_source.h"
#include "rank/formula.h"
#include "rank/learned_score.h"
#include "rank/query.h"
#include "rank/top.h"

namespace manx::rank {

// The inputs of one ranking. It points into its query and holds EntityRows, so use and destroy it on the thread that
// read it, and soon.
class Batch {
 public:
  // The keys that some searched candidate lacks.
  [[nodiscard]] const std::vector<std::string>& lacking_keys() const { return lacking_keys_; }

 private:
  friend class Ranker;

  const Column* Keep(Column column);

  std::size_t size_ = 0;
  Time now_;
  // First, so that converted keys outlive the rows that were read with them.
  std::vector<std::unique_ptr<Column>> kept_columns_;
  std::vector<std::unique_ptr<EntityRows>> entities_;
  std::vector<const Column*> columns_;
  std::vector<std::span<const float* const>> tables_;
  std::vector<std::string> lacking_keys_;
};

// Immutable, and safe to use from any thread.
class Ranker {
 public:
  using Views = std::shared_ptr<const std::vector<ViewShape>>;

  // The formulas must have been compiled with `views`, and `inputs` must have one for each input of `model`.
  Ranker(Views views, const Formula& score);
  Ranker(Views views, std::span<const Formula> inputs, TreeModel model);

  // Whether a context value of this name could matter, as a value or as part of a key.
  [[nodiscard]] bool UsesContext(std::string_view name) const { return Uses(Origin::Kind::kContext, name); }
  [[nodiscard]] bool UsesCandidate(std::string_view name) const { return Uses(Origin::Kind::kCandidate, name); }
  // The names of the values of this kind that it reads, and the parts of its views' keys.
  [[nodiscard]] std::vector<std::string_view> ValueNames(Origin::Kind kind) const;
  [[nodiscard]] std::vector<std::string_view> KeyNames() const;

  // Roughly what Read() and Score() take together when every row is in memory, to choose the thread by.
  [[nodiscard]] Duration EstimateWork(const Query& query) const;

  // Reads each view that the score uses, once. Fails on a key that is missing or does not fit, on a missing value for
  // which the score has no fallback, and as `features` does.
  [[nodiscard]] Result<Batch> Read(const Query& query, const FeatureSource& features, Time now,
                                   Blocking blocking) const;

  // One score a candidate, NaN for null. Fails on a value of the wrong type.
  [[nodiscard]] Result<std::vector<double>> Score(const Batch& batch) const;

  // What lies behind the scores of `items`, a row for each: a model's inputs, or the names that a score reads. Call it
  // once Score() has succeeded.
  [[nodiscard]] Result<std::vector<Input>> Explain(const Batch& batch, std::span<const Ranked> items) const;

  // How many columns Explain() gives, and the length of all their names.
  [[nodiscard]] std::size_t shown_count() const { return shown_.size(); }
  [[nodiscard]] std::size_t ShownNameBytes() const;

 private:
  // A name, and what all the formulas together need of it.
  struct Variable {
    Origin origin;
    expr::VariableUse use;
  };

  // A column of Explain(): a variable as it is, or else a formula's result.
  struct Shown {
    std::string name;
    std::optional<std::size_t> variable;
    std::size_t formula = 0;
  };

  // The values for each formula, which numbers its variables in its own way. `inputs` point into `columns`.
  struct Arguments {
    std::vector<const Column*> columns;
    std::vector<expr::Inputs> inputs;
  };

  [[nodiscard]] bool Uses(Origin::Kind kind, std::string_view name) const;
  void Bind(std::span<const Formula> formulas);
  [[nodiscard]] Arguments Arrange(std::span<const Column* const> columns,
                                  std::span<const std::span<const float* const>> tables, Time now) const;
  [[nodiscard]] Column ValuesOf(std::size_t variable, const Batch& batch, std::span<const Ranked> items) const;
  static Result<Column> ValuesOf(const expr::Program& program, const expr::Inputs& inputs, std::size_t rows,
                                 std::span<const Ranked> items);
  static const Column* FindValue(const Query& query, const Origin& origin);
  static Result<std::vector<const Column*>> KeyOf(const ViewShape& view, const Query& query, Batch& batch,
                                                  std::vector<std::size_t>& gaps);
  Status ReadValues(const Query& query, Batch& batch) const;

  Views views_;
  std::optional<LearnedScore> learned_;
  std::vector<expr::Program> programs_;  // The score, or the model's inputs.
  std::vector<Variable> variables_;      // Those of a score keep their numbers.
  std::vector<std::size_t> slots_;       // Which of them each program's variables are, program after program.
  std::vector<Shown> shown_;
  std::vector<std::size_t> views_read_;
  std::vector<std::vector<std::size_t>> features_read_;  // By view.
  std::vector<std::size_t> values_read_;                 // The variables that the query supplies.
  std::vector<std::size_t> exact_read_;                  // The variables that are unrounded features.
};

}  // namespace manx::rank
