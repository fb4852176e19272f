// Decides flags for one user, as GrowthBook's SDK does (spec 0.8.0).
//
//   Evaluator evaluator(snapshot, {.attributes = &attributes}, sticky_or_null, Blocking::kNever);
//   MANX_ASSIGN(const Decision decision, evaluator.Evaluate("checkout"));  // On kWouldBlock, start again on the pool.
//   evaluator.SaveAssignments();
//   for (const Assignment& exposure : decision.exposures) ...
//
// Nothing but SaveAssignments() has an effect, so an evaluator may be dropped at any point.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_writer.h"
#include "base/result.h"
#include "experiments/eval/live_features.h"
#include "experiments/eval/snapshot.h"
#include "experiments/eval/sticky_assignments.h"
#include "experiments/eval/value.h"
#include "experiments/eval/work_budget.h"

namespace manx::experiments {

// What it points to must outlive the evaluator and its decisions.
struct User {
  const Value* attributes = nullptr;         // An object.
  const Value* forced_variations = nullptr;  // {EXPERIMENT: index}
  const Value* forced_features = nullptr;    // [[KEY, VALUE], ...]
  std::string_view url;
};

enum class Source {
  kUnknownFeature,
  kDefaultValue,
  kForce,
  kOverride,
  kExperiment,
  kPrerequisite,
  kCyclicPrerequisite
};

// As GrowthBook spells it: "defaultValue".
std::string_view SourceName(Source source);

struct BanditLeaf;  // In rule.h.
struct Condition;

// The variation that a user was given.
struct Assignment {
  const Flag* flag = nullptr;  // The one whose rule it is: for a prerequisite's experiment, the prerequisite.
  const Experiment* experiment = nullptr;
  std::size_t index = 0;
  bool hash_used = false;  // False when the variation was forced.
  bool sticky_bucket_used = false;
  std::optional<double> bucket;
  std::string_view hash_attribute;
  const Value* hash_value = nullptr;  // Null when a forced user has no id.
  const BanditLeaf* leaf = nullptr;

  [[nodiscard]] const Variation& variation() const { return experiment->variations[index]; }
  // The id as it was hashed.
  [[nodiscard]] std::string Unit() const;
};

// Valid until the evaluator's next Evaluate(), and while the snapshot lives.
struct Decision {
  Source source = Source::kUnknownFeature;
  const Value* value = &Value::Null();
  std::string_view json = "null";  // Of `value`.
  std::string_view rule_id;
  bool rollout = false;                  // kForce, by a rule with `coverage` or `range`.
  std::optional<Assignment> assignment;  // With kExperiment.
  // Each experiment that the user was put into, once, in order: prerequisites' and passed-through ones too.
  std::span<const Assignment> exposures;
};

// Writes one item of remote evaluation's `tracks`: {"experiment": E, "result": R}. E has no `condition`, and {} for
// each variation that was not chosen.
void WriteTrack(const Assignment& assignment, JsonWriter& out);
// Writes R alone.
void WriteExperimentResult(const Assignment& assignment, JsonWriter& out);

// Whether a failure of Evaluate() says nothing of the request's other flags.
inline bool FailsOneFlag(const Error& error) {
  return error.code == ErrorCode::kTooLarge || error.code == ErrorCode::kConflict;
}

// Cheap to make: use one for each request, on one thread.
class Evaluator {
 public:
  static constexpr std::size_t kPrerequisiteDepthMax = 64;

  // Sticky bucketing is on when `sticky` is not null.
  Evaluator(const Snapshot& snapshot, const User& user, StickyAssignments* sticky, Blocking blocking,
            const LiveFeatures* features = nullptr);

  // With Blocking::kNever, fails with kWouldBlock on a cold sticky assignment, or once this evaluator has worked for
  // about half a millisecond. Fails with kTooLarge past the limits on prerequisites' depth and on work, with
  // kConflict when a feature cannot be read, and as `sticky` does. An unknown key and a cycle are decisions, not
  // failures.
  Result<Decision> Evaluate(std::string_view key);
  Result<Decision> Evaluate(const Flag& flag);

  // Hands the store the sticky assignments made so far.
  void SaveAssignments();

 private:
  struct StickyUnit {
    std::string_view attribute;
    std::string value;
    std::shared_ptr<const StickyDocument> stored;
    std::map<std::string_view, std::string_view> made;  // The views point into the snapshot.
    bool loaded = false;
  };
  struct Frame;
  struct Identity {
    std::string_view attribute;
    const Value* value = nullptr;  // Null when the user has none that counts as an id.
  };
  enum class Parents { kPass, kFail, kGate, kCycle };

  Result<Decision> Start(std::string_view key, const Flag* flag);
  Decision Decide(std::string_view key, const Flag* flag, const Frame* caller);
  Parents CheckParents(const Rule& rule, const Frame& frame);
  const Value* FindId(std::string_view attribute);
  Identity Identify(const Rule& rule);
  bool Meets(const Condition& condition);
  const BanditLeaf* FindLeaf(const Rule& rule);
  bool PassesFilters(const Rule& rule);
  bool InRollout(const Rule& rule);
  std::optional<Assignment> RunExperiment(const Flag& flag, const Rule& rule);
  void Expose(const Assignment& assignment);

  // In evaluator_sticky.cc.
  struct Recalled {
    bool blocked = false;
    std::optional<std::size_t> index;
  };
  Recalled Recall(const Rule& rule);
  void Remember(const Rule& rule, const Assignment& assignment);
  std::size_t LoadUnit(std::string_view attribute, const Value& id);

  const Snapshot& snapshot_;
  const User user_;
  const Value& attributes_;
  StickyAssignments* const sticky_;
  UserFeatures features_;
  WorkBudget budget_;
  std::optional<Error> failure_;
  // The first few exposures of a decision need no allocation.
  alignas(Assignment) std::array<std::byte, 7 * sizeof(Assignment)> exposure_bytes_;
  std::pmr::monotonic_buffer_resource exposure_memory_{exposure_bytes_.data(), exposure_bytes_.size()};
  std::pmr::vector<Assignment> exposures_{&exposure_memory_};
  std::vector<StickyUnit> units_;
  std::string forced_json_;
};

}  // namespace manx::experiments
