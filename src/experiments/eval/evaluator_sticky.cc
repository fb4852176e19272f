// The evaluator's use of sticky assignments.
#include <algorithm>
#include <bit>
#include <utility>

#include "experiments/eval/evaluator.h"
#include "experiments/eval/javascript.h"
#include "experiments/eval/rule.h"

namespace manx::experiments {
namespace {

const StickyDocument& StoredOf(const std::shared_ptr<const StickyDocument>& document) {
  static const StickyDocument none;
  return document ? *document : none;
}

// `from` is the first of the sorted assignments whose key is not below the rule's prefix.
template <typename Iterator>
bool HasRetiredVersion(Iterator from, Iterator end, const Rule& rule, WorkBudget& budget) {
  for (; from != end && from->first.starts_with(rule.sticky_prefix) && budget.Spend(1); ++from) {
    const auto version = ArrayIndex(std::string_view(from->first).substr(rule.sticky_prefix.size()));
    if (version && *version < rule.bucket_version_min) return true;
  }
  return false;
}

}  // namespace

// Its place in `units_`. Within one evaluator an attribute has one value, so the attribute names the unit.
std::size_t Evaluator::LoadUnit(std::string_view attribute, const Value& id) {
  const auto known = std::ranges::find(units_, attribute, &StickyUnit::attribute);
  if (known != units_.end() && known->loaded) return static_cast<std::size_t>(known - units_.begin());
  StickyUnit& unit = known != units_.end() ? *known : units_.emplace_back(StickyUnit{attribute, ToText(id)});
  if (auto stored = sticky_->Find(attribute, unit.value, budget_.blocking())) {
    unit.stored = std::move(*stored);
    unit.loaded = true;
    if (unit.stored) budget_.Spend(unit.stored->size() / 2);  // An assignment makes the store copy it.
  } else {
    failure_ = std::move(stored.error());
  }
  return static_cast<std::size_t>(&unit - units_.data());
}

Evaluator::Recalled Evaluator::Recall(const Rule& rule) {
  Recalled recalled;
  const auto take = [&](std::string_view variation) {
    const auto found = std::find(rule.sticky_variations.begin(), rule.sticky_variations.end(), variation);
    recalled.index.reset();
    if (found != rule.sticky_variations.end()) recalled.index = found - rule.sticky_variations.begin();
  };
  // As in the SDK, `id` stands in for a missing fallback attribute, and the hash attribute has the last word.
  const std::string_view fallback = rule.fallback_attribute.empty() ? "id" : std::string_view(rule.fallback_attribute);
  for (const std::string_view attribute : {fallback, std::string_view(rule.hash_attribute)}) {
    const Value* id = FindId(attribute);
    if (id == nullptr) continue;
    const std::size_t place = LoadUnit(attribute, *id);
    const StickyUnit& unit = units_[place];
    const StickyDocument& stored = StoredOf(unit.stored);
    budget_.Spend(std::bit_width(stored.size()) + std::bit_width(unit.made.size()));
    if (rule.bucket_version_min > 0) {
      const auto first = std::ranges::lower_bound(stored, rule.sticky_prefix, {}, &StickyDocument::value_type::first);
      recalled.blocked |= HasRetiredVersion(first, stored.end(), rule, budget_) ||
                          HasRetiredVersion(unit.made.lower_bound(rule.sticky_prefix), unit.made.end(), rule, budget_);
    }
    if (const auto made = unit.made.find(rule.sticky_key); made != unit.made.end()) {
      take(made->second);
    } else if (const std::string* variation = FindAssignment(stored, rule.sticky_key)) {
      take(*variation);
    }
  }
  return recalled;
}

void Evaluator::Remember(const Rule& rule, const Assignment& assignment) {
  const std::size_t place = LoadUnit(assignment.hash_attribute, *assignment.hash_value);
  StickyUnit& unit = units_[place];
  const std::string& variation = assignment.variation().key;
  const std::string* stored = FindAssignment(StoredOf(unit.stored), rule.sticky_key);
  if (stored != nullptr && *stored == variation) {
    unit.made.erase(rule.sticky_key);
  } else {
    unit.made[rule.sticky_key] = variation;
  }
}

void Evaluator::SaveAssignments() {
  for (const StickyUnit& unit : units_) {
    if (unit.made.empty()) continue;
    for (const auto& [key, variation] : unit.made) {
      if (const std::string* old = FindAssignment(StoredOf(unit.stored), key))
        sticky_->Retire(unit.attribute, unit.value, key, *old);
    }
    sticky_->Assign(unit.attribute, unit.value, StickyDocument(unit.made.begin(), unit.made.end()));
  }
  units_.clear();
}

}  // namespace manx::experiments
