// The evaluator's use of sticky assignments.
#include <algorithm>
#include <utility>

#include "experiments/eval/evaluator.h"
#include "experiments/eval/javascript.h"
#include "experiments/eval/rule.h"

namespace manx::experiments {
namespace {

const std::string* Lookup(const StickyDocument* document, std::string_view key) {
  if (document == nullptr) return nullptr;
  const auto found = std::ranges::find(*document, key, &StickyDocument::value_type::first);
  return found == document->end() ? nullptr : &found->second;
}

bool HasRetiredVersion(const StickyDocument* document, const Rule& rule) {
  return document != nullptr && rule.bucket_version_min > 0 && std::ranges::any_of(*document, [&](const auto& entry) {
           if (!entry.first.starts_with(rule.sticky_prefix)) return false;
           const auto version = ArrayIndex(std::string_view(entry.first).substr(rule.sticky_prefix.size()));
           return version && *version < rule.bucket_version_min;
         });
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
  } else {
    failure_ = std::move(stored.error());
  }
  return static_cast<std::size_t>(&unit - units_.data());
}

Evaluator::Recalled Evaluator::Recall(const Rule& rule) {
  Recalled recalled;
  // As in the SDK, `id` stands in for a missing fallback attribute, and the hash attribute has the last word.
  const std::string_view fallback = rule.fallback_attribute.empty() ? "id" : std::string_view(rule.fallback_attribute);
  for (const std::string_view attribute : {fallback, std::string_view(rule.hash_attribute)}) {
    const Value* id = FindId(attribute);
    if (id == nullptr) continue;
    const std::size_t place = LoadUnit(attribute, *id);
    const StickyUnit& unit = units_[place];
    for (const StickyDocument* document : {unit.stored.get(), &unit.made}) {
      if (document != nullptr) budget_.Spend(document->size() / 2);
      recalled.blocked |= HasRetiredVersion(document, rule);
      const std::string* variation = Lookup(document, rule.sticky_key);
      if (variation == nullptr) continue;
      const auto found = std::find(rule.sticky_variations.begin(), rule.sticky_variations.end(), *variation);
      recalled.index.reset();
      if (found != rule.sticky_variations.end()) recalled.index = found - rule.sticky_variations.begin();
    }
  }
  return recalled;
}

void Evaluator::Remember(const Rule& rule, const Assignment& assignment) {
  const std::size_t place = LoadUnit(assignment.hash_attribute, *assignment.hash_value);
  StickyUnit& unit = units_[place];
  const std::string& variation = assignment.variation().key;
  std::erase_if(unit.made, [&](const auto& entry) { return entry.first == rule.sticky_key; });
  const std::string* stored = Lookup(unit.stored.get(), rule.sticky_key);
  if (stored == nullptr || *stored != variation) unit.made.emplace_back(rule.sticky_key, variation);
}

void Evaluator::SaveAssignments() {
  for (const StickyUnit& unit : units_) {
    for (const auto& [key, variation] : unit.made) {
      if (const std::string* old = Lookup(unit.stored.get(), key))
        sticky_->Retire(unit.attribute, unit.value, key, *old);
      sticky_->Assign(unit.attribute, unit.value, key, variation);
    }
  }
  units_.clear();
}

}  // namespace manx::experiments
