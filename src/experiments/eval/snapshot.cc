#include "experiments/eval/snapshot.h"

#include "experiments/eval/javascript.h"
#include "experiments/eval/rule.h"

namespace manx::experiments {

struct GroupTable {
  SavedGroups by_id;
};

namespace {

std::shared_ptr<const GroupTable> CompileGroups(std::span<const FlagSources::Named> sources,
                                                PatternCompiler& patterns) {
  auto table = std::make_shared<GroupTable>();
  for (const auto& [id, value] : sources) {
    const Value& source = *value;
    SavedGroup& group = table->by_id[std::string(id)];
    if (source.is_array()) {
      group.members = std::make_shared<ValueSet>(source.array(), false);
    } else if (source["type"] == Value("list") && source["values"].is_array()) {
      group.members = std::make_shared<ValueSet>(source["values"].array(), false);
      group.typed_list = true;
      if (source["attributeKey"].is_string()) group.attribute = source["attributeKey"].string();
    } else if (source["type"] == Value("condition") && source["condition"].kind() >= Value::Kind::kArray) {
      group.condition = std::make_unique<Condition>();
    }
  }
  // Groups may refer to each other, so each has its place before any is compiled.
  for (const auto& [id, value] : sources) {
    const SavedGroup& group = table->by_id.find(id)->second;
    if (group.condition) *group.condition = CompileCondition((*value)["condition"], table->by_id, patterns);
  }
  return table;
}

}  // namespace

Snapshot::Snapshot(const FlagSources& sources) {
  PatternCompiler patterns;
  groups_ = CompileGroups(sources.saved_groups, patterns);
  std::vector<const Value*> definitions;
  for (const auto& [key, definition] : sources.features) {
    if (!IsTruthy(*definition)) continue;
    const Value& value = (*definition)["defaultValue"];
    flags_.push_back({std::string(key), Value(std::string(key)).ToJson(), {value, value.ToJson()}});
    definitions.push_back(definition);
  }
  for (const Flag& flag : flags_) by_key_.emplace(flag.key, &flag);

  const RuleContext context{*this, groups_->by_id, patterns,
                            sources.contextual_bandits != nullptr ? *sources.contextual_bandits : Value::Null()};
  for (std::size_t i = 0; i < flags_.size(); ++i) {
    for (const Value& rule : ItemsOf((*definitions[i])["rules"])) {
      flags_[i].rules.push_back(std::make_shared<Rule>(CompileRule(rule, flags_[i].key, context)));
    }
  }
}

const Flag* Snapshot::Find(std::string_view key) const {
  const auto found = by_key_.find(key);
  return found == by_key_.end() ? nullptr : found->second;
}

}  // namespace manx::experiments
