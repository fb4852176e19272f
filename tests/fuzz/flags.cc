// A GrowthBook payload that also holds a user: `attributes`, `url`, `forcedVariations` and `forcedFeatures`.
#include "experiments/api/ofrep_reply.h"
#include "experiments/eval/test_rig.h"
#include "experiments/flags/edits.h"
#include "fuzz/support.h"

namespace manx::fuzz {
namespace {

// Nothing after a failure.
std::optional<std::string> Decide(const experiments::Snapshot& snapshot, const experiments::Flag& flag,
                                  const experiments::User& user, experiments::StickyAssignments* sticky,
                                  Blocking blocking) {
  using experiments::Source;
  experiments::Evaluator evaluator(snapshot, user, sticky, blocking);
  const auto decision = evaluator.Evaluate(flag);
  if (!decision) return std::nullopt;
  Buffer reply("[");
  if (decision->source == Source::kUnknownFeature || decision->source == Source::kCyclicPrerequisite) {
    reply.Append(decision->json);
  } else {
    experiments::WriteOfrepSuccess(flag, *decision, reply);
  }
  for (const experiments::Assignment& exposure : decision->exposures) {
    Buffer track;
    JsonWriter json(track);
    experiments::WriteTrack(exposure, json);
    reply.Append(',');
    reply.Append(track.view());
  }
  reply.Append(']');
  ExpectJson(reply.view());
  evaluator.SaveAssignments();
  return std::string(reply.view());
}

}  // namespace

bool FuzzFlags(std::string_view input) {
  using experiments::Value;
  const auto parsed = Value::Parse(Buffer(input), Limits().nesting_max);
  if (!parsed || !parsed->is_object()) return false;
  const Value& payload = *parsed;
  ExpectSame(payload.ToJson(), experiments::Parsed(payload.ToJson()).ToJson());
  experiments::Problems warnings;
  if (!experiments::PlanImport(payload, experiments::ImportMode::kReplace, {}, warnings)) return false;

  const auto snapshot = experiments::SnapshotOf(payload);
  const experiments::User user{payload["attributes"].is_object() ? &payload["attributes"] : &payload,
                               payload.Find("forcedVariations"), payload.Find("forcedFeatures"),
                               payload["url"].is_string() ? std::string_view(payload["url"].string()) : ""};
  experiments::StickyInMemory sticky;
  for (const experiments::Flag& flag : snapshot->flags()) {
    std::ignore = experiments::PlanSave(flag.key, payload["features"][flag.key], {}, warnings);
    // What an event loop has no time for may take the pool half a second.
    const auto on_loop = Decide(*snapshot, flag, user, nullptr, Blocking::kNever);
    if (!on_loop) continue;
    ExpectSame(*on_loop, Decide(*snapshot, flag, user, nullptr, Blocking::kAllowed).value_or("failed"));
    // The second time finds what the first one assigned.
    for (int time = 0; time < 2; ++time) Decide(*snapshot, flag, user, &sticky, Blocking::kAllowed);
  }
  return !snapshot->flags().empty();
}

}  // namespace manx::fuzz
