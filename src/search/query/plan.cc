#include "search/query/plan.h"

#include <algorithm>
#include <utility>

#include "search/query/conjunction.h"
#include "search/query/disjunction.h"
#include "search/query/leaf_plans.h"
#include "search/query/set_scorers.h"

namespace manx::search {
namespace {

class ConstantPlan final : public Plan {
 public:
  ConstantPlan(PlanPtr matches, float score) : matches_(std::move(matches)), score_(score) {}

  [[nodiscard]] ScorerPtr MakeScorer(Scope& scope, bool scored) const override {
    return MakeConstantScorer(scope, matches_->MakeScorer(scope, false), scored ? score_ : 0);
  }
  [[nodiscard]] float ScoreMax() const override { return score_; }

 private:
  const PlanPtr matches_;
  const float score_;
};

class AnyPlan final : public Plan {
 public:
  AnyPlan(std::vector<PlanPtr> clauses, std::uint32_t matches_min, float tie_breaker)
      : clauses_(std::move(clauses)), matches_min_(matches_min), tie_breaker_(tie_breaker) {}

  [[nodiscard]] ScorerPtr MakeScorer(Scope& scope, bool scored) const override {
    std::vector<ScorerPtr> scorers;
    scorers.reserve(clauses_.size());
    for (const PlanPtr& clause : clauses_) {
      if (!scope.work.exhausted()) scorers.push_back(clause->MakeScorer(scope, scored));
    }
    return MakeDisjunction(scope, std::move(scorers), matches_min_, tie_breaker_);
  }

 private:
  const std::vector<PlanPtr> clauses_;
  const std::uint32_t matches_min_;
  const float tie_breaker_;
};

class AllPlan final : public Plan {
 public:
  AllPlan(std::vector<PlanPtr> required, PlanPtr optional, PlanPtr excluded)
      : required_(std::move(required)), optional_(std::move(optional)), excluded_(std::move(excluded)) {}

  [[nodiscard]] ScorerPtr MakeScorer(Scope& scope, bool scored) const override {
    std::vector<ScorerPtr> required;
    required.reserve(required_.size());
    for (const PlanPtr& clause : required_) {
      required.push_back(clause->MakeScorer(scope, scored));
      if (!required.back() || scope.work.exhausted()) return nullptr;
    }
    ScorerPtr optional = optional_ && scored ? optional_->MakeScorer(scope, true) : nullptr;
    ScorerPtr excluded = excluded_ ? excluded_->MakeScorer(scope, false) : nullptr;
    return MakeConjunction(scope, std::move(required), std::move(optional), std::move(excluded));
  }

 private:
  const std::vector<PlanPtr> required_;
  const PlanPtr optional_;
  const PlanPtr excluded_;
};

PlanPtr MakeAnyPlan(std::vector<PlanPtr> clauses, std::uint32_t matches_min, float tie_breaker) {
  if (clauses.size() == 1 && matches_min == 1) return std::move(clauses.front());
  return std::make_unique<AnyPlan>(std::move(clauses), matches_min, tie_breaker);
}

// A plan's shape follows from the query alone. Were it to follow the index, so would the rounding of scores.
class Planner {
 public:
  explicit Planner(Statistics& statistics) : statistics_(statistics) {}

  // Boosts multiply down to the leaves. That of a filter is 0.
  PlanPtr Make(const Query& query, float outer_boost) {
    float boost = outer_boost == 0 ? 0 : outer_boost * query.boost;
    if (!(boost >= 0 && boost <= kBoostMax)) {
      overflowed_ = true;
      boost = 0;
    }
    return std::visit([&](const auto& node) { return MakeNode(node, boost); }, query.node);
  }

  [[nodiscard]] bool overflowed() const { return overflowed_; }

 private:
  std::vector<PlanPtr> MakeEach(const std::vector<Query>& queries, float boost) {
    std::vector<PlanPtr> plans;
    plans.reserve(queries.size());
    for (const Query& query : queries) plans.push_back(Make(query, boost));
    return plans;
  }

  template <typename Leaf>
  PlanPtr MakeNode(const Leaf& leaf, float boost) {
    if constexpr (requires { MakeSetPlan(leaf); }) {
      return MakeConstantPlan(MakeSetPlan(leaf), boost);
    } else {
      return MakeBm25Plan(leaf, boost, statistics_);
    }
  }

  PlanPtr MakeNode(const ConstantScoreQuery& query, float boost) {
    return MakeConstantPlan(Make(*query.filter, 0), boost);
  }

  PlanPtr MakeNode(const DisMaxQuery& query, float boost) {
    return MakeAnyPlan(MakeEach(query.queries, boost), 1, query.tie_breaker);
  }

  PlanPtr MakeNode(const BoolQuery& query, float boost) {
    std::vector<PlanPtr> required = MakeEach(query.must, boost);
    for (const Query& filter : query.filter) required.push_back(Make(filter, 0));
    PlanPtr optional;
    if (required.empty() || query.should_min > 0) {
      required.push_back(MakeAnyPlan(MakeEach(query.should, boost), std::max(query.should_min, 1U), 1));
    } else if (!query.should.empty() && boost > 0) {
      optional = MakeSumPlan(MakeEach(query.should, boost));
    }
    PlanPtr excluded = query.must_not.empty() ? nullptr : MakeSumPlan(MakeEach(query.must_not, 0));
    if (required.size() == 1 && !optional && !excluded) return std::move(required.front());
    const bool scores = optional || !query.must.empty() || !query.should.empty();
    PlanPtr plan = std::make_unique<AllPlan>(std::move(required), std::move(optional), std::move(excluded));
    return scores ? std::move(plan) : MakeConstantPlan(std::move(plan), 0);
  }

  Statistics& statistics_;
  bool overflowed_ = false;
};

}  // namespace

Result<PlanPtr> MakePlan(const Query& query, Statistics& statistics) {
  Planner planner(statistics);
  PlanPtr plan = planner.Make(query, 1);
  if (planner.overflowed()) return Refuse(kIllegalArgument, "the query's boosts multiply to more than {}", kBoostMax);
  return plan;
}

PlanPtr MakeConstantPlan(PlanPtr matches, float score) {
  return std::make_unique<ConstantPlan>(std::move(matches), score);
}

PlanPtr MakeSumPlan(std::vector<PlanPtr> clauses) { return MakeAnyPlan(std::move(clauses), 1, 1); }

}  // namespace manx::search
