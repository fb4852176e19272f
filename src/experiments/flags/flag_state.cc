#include "experiments/flags/flag_state.h"

#include <utility>

namespace manx::experiments {
namespace {

std::string ObjectText(const std::vector<FlagSources::Named>& members) {
  Buffer text;
  JsonWriter out(text);
  out.BeginObject();
  for (const auto& [name, value] : members) value->Write(out.Key(name));
  out.EndObject();
  return std::string(text.view());
}

std::string PayloadText(const FlagState& state) {
  Buffer text;
  JsonWriter out(text);
  out.BeginObject().Key("status").Int(200).Key("features").Raw(state.features_json);
  out.Key("savedGroups").Raw(state.saved_groups_json);
  if (!state.contextual_bandits_json.empty()) out.Key("contextualBandits").Raw(state.contextual_bandits_json);
  if (!state.experiments_json.empty()) out.Key("experiments").Raw(state.experiments_json);
  out.Key("dateUpdated").String(state.date_updated).EndObject();
  return std::string(text.view());
}

}  // namespace

std::shared_ptr<FlagState> BuildFlagState(Definitions definitions) {
  auto state = std::make_shared<FlagState>();
  FlagSources sources;
  std::vector<Value> killed;
  killed.reserve(definitions.kills.size());  // The sources point into it.
  for (const auto& [key, flag] : definitions.flags) {
    const auto kill = definitions.kills.find(key);
    if (kill != definitions.kills.end()) killed.emplace_back(Value::Object{{"defaultValue", *kill->second.value}});
    sources.features.push_back({key, kill != definitions.kills.end() ? &killed.back() : flag.value.get()});
  }
  for (const auto& [id, group] : definitions.saved_groups) sources.saved_groups.push_back({id, group.value.get()});
  if (const auto bandits = definitions.extras.find("contextualBandits"); bandits != definitions.extras.end()) {
    sources.contextual_bandits = bandits->second.value.get();
    state->contextual_bandits_json = bandits->second.value->ToJson();
  }
  if (const auto experiments = definitions.extras.find("experiments"); experiments != definitions.extras.end()) {
    state->experiments_json = experiments->second.value->ToJson();
  }

  state->snapshot = std::make_shared<Snapshot>(sources);
  state->features_json = ObjectText(sources.features);
  state->saved_groups_json = ObjectText(sources.saved_groups);
  state->date_updated = FormatTime(definitions.updated);
  state->payload = PayloadText(*state);
  state->definitions = std::move(definitions);
  return state;
}

Failure FlagsUnknown() {
  return Fail(ErrorCode::kUnavailable, "this node has not reached PostgreSQL yet, and has no copy of the flags");
}

}  // namespace manx::experiments
