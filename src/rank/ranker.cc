#include "rank/ranker.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "base/check.h"
#include "base/key_column.h"
#include "base/text.h"
#include "rank/gaps.h"

namespace manx::rank {
namespace {

const Column* Find(std::span<const Input> inputs, std::string_view name) {
  const auto found = std::ranges::find(inputs, name, &Input::name);
  return found == inputs.end() ? nullptr : &found->values;
}

const Column* FindKey(std::span<const Input> inputs, const ViewShape& view, const Field& part) {
  const Column* column = Find(inputs, part.name);
  for (const auto& [alias, key] : view.key_aliases) {
    if (column == nullptr && key == part.name) column = Find(inputs, alias);
  }
  return column;
}

Column Repeat(const Column& one_row, std::size_t count) {
  if (one_row.type() == ValueType::kInt) return Column(std::vector(count, one_row.ints()[0]));
  Column repeated(one_row.type());
  repeated.Reserve(count);
  for (std::size_t row = 0; row < count; ++row) repeated.AppendFrom(one_row, 0);
  return repeated;
}

}  // namespace

const Column* Batch::Keep(Column column) {
  return kept_columns_.emplace_back(std::make_unique<Column>(std::move(column))).get();
}

Ranker::Ranker(Views views, const Formula& score) : views_(std::move(views)) {
  Bind({&score, 1});
  for (std::size_t variable = 0; variable < variables_.size(); ++variable) {
    const expr::VariableUse& use = variables_[variable].use;
    if (use.reads_column || use.reads_lane) shown_.push_back({.name = use.name, .variable = variable});
  }
}

Ranker::Ranker(Views views, std::span<const Formula> inputs, TreeModel model)
    : views_(std::move(views)), learned_(std::in_place, std::move(model), inputs) {
  Bind(inputs);
  std::size_t first_slot = 0;
  for (std::size_t formula = 0; formula < inputs.size(); ++formula) {
    const Formula& input = inputs[formula];
    if (std::ranges::count(shown_, input.text, &Shown::name) == 0) {
      shown_.push_back({.name = input.text, .formula = formula});
      if (const auto sole = input.program.sole_variable()) shown_.back().variable = slots_[first_slot + *sole];
    }
    first_slot += input.origins.size();
  }
}

void Ranker::Bind(std::span<const Formula> formulas) {
  std::map<Origin, std::size_t> variable_by_origin;
  for (const Formula& formula : formulas) {
    programs_.push_back(formula.program);
    for (std::size_t own = 0; own < formula.origins.size(); ++own) {
      const expr::VariableUse& use = formula.program.variables()[own];
      const auto [entry, is_new] = variable_by_origin.try_emplace(formula.origins[own], variables_.size());
      if (is_new) variables_.push_back({formula.origins[own], use});
      slots_.push_back(entry->second);
      expr::VariableUse& all_uses = variables_[entry->second].use;
      all_uses.reads_column |= use.reads_column;
      all_uses.reads_lane |= use.reads_lane;
      all_uses.has_fallback |= use.has_fallback;
    }
  }

  features_read_.resize(views_->size());
  for (std::size_t variable = 0; variable < variables_.size(); ++variable) {
    const auto& [origin, use] = variables_[variable];
    const bool is_feature = origin.kind == Origin::Kind::kFeature;
    if (use.reads_column) (is_feature ? exact_read_ : values_read_).push_back(variable);
    if (!is_feature || (!use.reads_column && !use.reads_lane)) continue;
    if (features_read_[origin.view].empty()) views_read_.push_back(origin.view);
    features_read_[origin.view].push_back(origin.feature);
  }
}

Ranker::Arguments Ranker::Arrange(std::span<const Column* const> columns,
                                  std::span<const std::span<const float* const>> tables, Time now) const {
  Arguments arguments;
  arguments.columns.reserve(slots_.size());
  for (const std::size_t variable : slots_) arguments.columns.push_back(columns[variable]);
  arguments.inputs.reserve(programs_.size());
  std::span<const Column* const> rest = arguments.columns;
  for (const expr::Program& program : programs_) {
    const std::size_t count = program.variables().size();
    arguments.inputs.push_back({.columns = rest.first(count), .tables = tables, .now = now});
    rest = rest.subspan(count);
  }
  return arguments;
}

std::size_t Ranker::ShownNameBytes() const {
  std::size_t bytes = 0;
  for (const Shown& shown : shown_) bytes += shown.name.size();
  return bytes;
}

std::vector<std::string_view> Ranker::ValueNames(Origin::Kind kind) const {
  std::vector<std::string_view> names;
  for (const std::size_t variable : values_read_) {
    if (variables_[variable].origin.kind == kind) names.emplace_back(variables_[variable].origin.name);
  }
  return names;
}

std::vector<std::string_view> Ranker::KeyNames() const {
  std::vector<std::string_view> names;
  for (const std::size_t view : views_read_) {
    for (const Field& part : (*views_)[view].key) {
      if (std::ranges::count(names, part.name) == 0) names.emplace_back(part.name);
    }
  }
  return names;
}

bool Ranker::Uses(Origin::Kind kind, std::string_view name) const {
  const auto is_value = [&](std::size_t variable) {
    return variables_[variable].origin.kind == kind && variables_[variable].origin.name == name;
  };
  const auto is_in_key = [&](std::size_t view) {
    const ViewShape& shape = (*views_)[view];
    return std::ranges::count(shape.key, name, &Field::name) > 0 ||
           std::ranges::any_of(shape.key_aliases, [&](const auto& alias) { return alias.first == name; });
  };
  return std::ranges::any_of(values_read_, is_value) || std::ranges::any_of(views_read_, is_in_key);
}

const Column* Ranker::FindValue(const Query& query, const Origin& origin) {
  if (origin.kind == Origin::Kind::kFeed) return query.searched ? Find(query.searched->values, origin.name) : nullptr;
  return Find(origin.kind == Origin::Kind::kContext ? query.context : query.candidates, origin.name);
}

Duration Ranker::EstimateWork(const Query& query) const {
  constexpr double kLookupNanos = 20;
  constexpr double kExactNanos = 300;
  const auto is_per_candidate = [&](std::size_t view) {
    return std::ranges::any_of((*views_)[view].key, [&](const Field& part) {
      return FindKey(query.candidates, (*views_)[view], part) != nullptr;
    });
  };

  std::vector<const Column*> columns(variables_.size());
  for (const std::size_t variable : values_read_) columns[variable] = FindValue(query, variables_[variable].origin);
  double row_nanos =
      learned_ ? learned_->EstimateRowNanos(Arrange(columns, {}, {}).inputs) : programs_[0].EstimateRowNanos(columns);
  for (const std::size_t view : views_read_) row_nanos += is_per_candidate(view) ? kLookupNanos : 0;
  for (const std::size_t variable : exact_read_)
    row_nanos += is_per_candidate(variables_[variable].origin.view) ? kExactNanos : 0;
  return Duration(static_cast<std::int64_t>(row_nanos * static_cast<double>(query.size()) / 1000));
}

// One row when the context gives every part, and otherwise one a candidate.
Result<std::vector<const Column*>> Ranker::KeyOf(const ViewShape& view, const Query& query, Batch& batch,
                                                 std::vector<std::size_t>& gaps) {
  std::vector<const Column*> key;
  std::size_t rows = 1;
  for (const Field& part : view.key) {
    const Column* from_candidates = FindKey(query.candidates, view, part);
    const Column* sent = from_candidates != nullptr ? from_candidates : FindKey(query.context, view, part);
    if (sent == nullptr) {
      return InvalidArgument(
          "view {} needs the key {}; {}", Quote(view.name), Quote(part.name),
          query.searched ? "list it in the feed's keys, or send it in context" : "send it in candidates or context");
    }
    Result<std::optional<Column>> converted = ConvertKeyColumn(*sent, part);
    if (!converted && query.searched && from_candidates != nullptr) {
      converted = ConvertKeysThatFit(*sent, part.type, gaps);
      if (std::ranges::count(batch.lacking_keys_, part.name) == 0) batch.lacking_keys_.push_back(part.name);
    }
    if (!converted) return Within(from_candidates != nullptr ? "candidates" : "context", converted.error());
    key.push_back(*converted ? batch.Keep(std::move(**converted)) : sent);
    rows = std::max(rows, sent->size());
  }
  for (const Column*& part : key) {
    if (part->size() != rows) part = batch.Keep(Repeat(*part, rows));
  }
  return key;
}

Status Ranker::ReadValues(const Query& query, Batch& batch) const {
  for (const std::size_t variable : values_read_) {
    const Column*& column = batch.columns_[variable];
    column = FindValue(query, variables_[variable].origin);
    if (column != nullptr) continue;
    // A misspelt name would otherwise make every score null, and nothing would say why.
    if (const expr::VariableUse& use = variables_[variable].use; !use.has_fallback) {
      if (variables_[variable].origin.kind == Origin::Kind::kFeed && query.searched) {
        return InvalidArgument("the ranker needs {}, which the index does not map; give it a default with coalesce()",
                               use.name);
      }
      if (variables_[variable].origin.kind == Origin::Kind::kFeed) {
        return InvalidArgument(
            "the ranker needs {}, which /rank does not have; read a candidate.NAME, or give it a default with "
            "coalesce()",
            use.name);
      }
      return InvalidArgument("the ranker needs {}; send it (null will do), or give it a default with coalesce()",
                             use.name);
    }
    Column null(ValueType::kBool);
    null.AppendNull();
    column = batch.Keep(std::move(null));
  }
  return {};
}

Result<Batch> Ranker::Read(const Query& query, const FeatureSource& features, Time now, Blocking blocking) const {
  Batch batch;
  batch.size_ = query.size();
  batch.now_ = now;
  if (batch.size_ == 0) return batch;
  batch.columns_.resize(variables_.size());
  batch.entities_.resize(views_->size());
  batch.tables_.resize(views_->size());

  MANX_TRY(ReadValues(query, batch));
  for (const std::size_t view : views_read_) {
    std::vector<std::size_t> gaps;
    MANX_ASSIGN(const std::vector<const Column*> key, KeyOf((*views_)[view], query, batch, gaps));
    MANX_ASSIGN(batch.entities_[view], features.Read(view, key, features_read_[view], now, blocking));
    if (!gaps.empty()) batch.entities_[view] = WithGaps(std::move(batch.entities_[view]), (*views_)[view], gaps);
    batch.tables_[view] = batch.entities_[view]->rows();
    MANX_CHECK(batch.tables_[view].size() == 1 || batch.tables_[view].size() == batch.size_);
  }
  for (const std::size_t variable : exact_read_) {
    const Origin& origin = variables_[variable].origin;
    batch.columns_[variable] = batch.Keep(batch.entities_[origin.view]->Exact(origin.feature));
  }
  return batch;
}

Result<std::vector<double>> Ranker::Score(const Batch& batch) const {
  std::vector<double> scores(batch.size_);
  if (scores.empty()) return scores;
  if (learned_) {
    MANX_TRY(learned_->Evaluate(Arrange(batch.columns_, batch.tables_, batch.now_).inputs, scores));
  } else {
    MANX_TRY(programs_[0].Evaluate({.columns = batch.columns_, .tables = batch.tables_, .now = batch.now_}, scores));
  }
  return scores;
}

}  // namespace manx::rank
