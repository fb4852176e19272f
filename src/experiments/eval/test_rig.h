// Helpers for tests of evaluation.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/testing.h"
#include "experiments/eval/evaluator.h"

namespace manx::experiments {

inline Value Parsed(std::string_view json) { return Must(Value::Parse(Buffer(json), 1024)); }

inline std::unique_ptr<Snapshot> SnapshotOf(const Value& payload) {
  FlagSources sources{.contextual_bandits = payload.Find("contextualBandits")};
  const auto list = [](const Value& object, std::vector<FlagSources::Named>& named) {
    if (!object.is_object()) return;
    for (const auto& [name, value] : object.object()) named.push_back({name, &value});
  };
  list(payload["features"], sources.features);
  list(payload["savedGroups"], sources.saved_groups);
  return std::make_unique<Snapshot>(sources);
}

// Every unit is cold: only a caller that may block can find it.
class StickyInMemory final : public StickyAssignments {
 public:
  Result<std::shared_ptr<const StickyDocument>> Find(std::string_view attribute, std::string_view value,
                                                     Blocking blocking) override {
    if (blocking == Blocking::kNever) return Fail(ErrorCode::kWouldBlock, "cold");
    const auto found = documents.find(fmt::format("{}||{}", attribute, value));
    if (found == documents.end()) return nullptr;
    return std::make_shared<const StickyDocument>(found->second.begin(), found->second.end());
  }

  void Assign(std::string_view attribute, std::string_view value, const StickyDocument& assignments) override {
    auto& document = documents[fmt::format("{}||{}", attribute, value)];
    for (const auto& [key, variation] : assignments) document[key] = variation;
  }

  std::map<std::string, std::map<std::string, std::string>> documents;
};

}  // namespace manx::experiments
