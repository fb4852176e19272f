#include "experiments/flags/change.h"

#include <array>
#include <set>
#include <utility>

#include "base/bytes.h"

namespace manx::experiments {
namespace {

constexpr std::uint8_t kRecordKind = 1;
constexpr std::uint8_t kDefinitionsKind = 2;
constexpr std::size_t kStoredNestingMax = 1024;  // The most that the configuration can allow a request.

// In the stored order.
constexpr std::array<std::pair<Edits Change::*, DefinitionMap Definitions::*>, 4> kSections{
    {{&Change::flags, &Definitions::flags},
     {&Change::saved_groups, &Definitions::saved_groups},
     {&Change::kills, &Definitions::kills},
     {&Change::extras, &Definitions::extras}}};

void PutPhase(Buffer& out, const Phase& phase) {
  PutSigned(out, Micros(phase.start));
  PutText(out, phase.bucketing);
  PutSigned(out, phase.hash_version);
  PutVarint(out, phase.variations.size());
  for (const std::string& variation : phase.variations) PutText(out, variation);
  PutVarint(out, phase.weights.size());
  for (const double weight : phase.weights) PutFixed(out, weight);
}

Phase ReadPhase(ByteReader& in) {
  Phase phase{.start = TimeFromMicros(in.Signed())};
  phase.bucketing = in.Text();
  phase.hash_version = static_cast<int>(in.Signed());
  for (auto left = in.Varint(); left > 0 && in.ok(); --left) phase.variations.emplace_back(in.Text());
  for (auto left = in.Varint(); left > 0 && in.ok(); --left) phase.weights.push_back(in.Fixed<double>());
  return phase;
}

void PutStop(Buffer& out, const std::optional<Time>& time) {
  PutVarint(out, time ? 1 : 0);
  if (time) PutSigned(out, Micros(*time));
}

std::optional<Time> ReadStop(ByteReader& in) {
  return in.Varint() != 0 ? std::optional(TimeFromMicros(in.Signed())) : std::nullopt;
}

Result<std::shared_ptr<const Value>> ParseStored(std::string_view json, std::uint64_t revision) {
  Result<Value> value = Value::Parse(Buffer(json), kStoredNestingMax);
  if (!value) return Fail(ErrorCode::kCorrupt, "revision {} of the flags: {}", revision, value.error().message);
  return std::make_shared<const Value>(std::move(*value));
}

}  // namespace

ChangeSummary Summarize(const Change& change) {
  ChangeSummary summary{change.revision, change.time, change.who, change.action, change.comment};
  std::set<std::string> flags;
  for (const auto& [key, value] : change.flags) flags.insert(key);
  for (const auto& [key, value] : change.kills) flags.insert(key);
  summary.flags.assign(flags.begin(), flags.end());
  for (const auto& [id, value] : change.saved_groups) summary.saved_groups.push_back(id);
  return summary;
}

bool DropIdleEdits(Change& change, const Definitions& present) {
  bool any_left = false;
  for (const auto& [edits, section] : kSections) {
    const DefinitionMap& stored = present.*section;
    std::erase_if(change.*edits, [&stored](const auto& edit) {
      const auto found = stored.find(edit.first);
      return found == stored.end() ? !edit.second : edit.second && *edit.second == *found->second.value;
    });
    any_left |= !(change.*edits).empty();
  }
  return any_left;
}

void Apply(const Change& change, Definitions& definitions) {
  definitions.revision = change.revision;
  definitions.updated = change.time;
  for (const auto& [edits, section] : kSections) {
    for (const auto& [name, value] : change.*edits) {
      if (value) {
        (definitions.*section)[name] = {value, change.revision};
      } else {
        (definitions.*section).erase(name);
      }
    }
  }
  ApplyToPhases(change, definitions);
}

void ApplyToPhases(const Change& change, Definitions& definitions) {
  for (const auto& [key, phase] : change.phases) definitions.experiments[key].push_back(phase);
  for (const auto& [key, time] : change.stops) {
    const auto found = definitions.experiments.find(key);
    if (found != definitions.experiments.end()) found->second.back().stopped = time;
  }
}

bool OnlyKills(const Change& change) {
  return change.flags.empty() && change.saved_groups.empty() && change.extras.empty();
}

Buffer EncodeChange(const Change& change) {
  Buffer out;
  PutFixed(out, kRecordKind);
  PutVarint(out, change.revision);
  PutSigned(out, Micros(change.time));
  for (const std::string* text : {&change.who, &change.action, &change.comment}) PutText(out, *text);
  for (const auto& [edits, section] : kSections) {
    PutVarint(out, (change.*edits).size());
    for (const auto& [name, value] : change.*edits) {
      PutText(out, name);
      PutText(out, value ? value->ToJson() : "");
    }
  }
  PutVarint(out, change.phases.size());
  for (const auto& [key, phase] : change.phases) {
    PutText(out, key);
    PutPhase(out, phase);
  }
  PutVarint(out, change.stops.size());
  for (const auto& [key, time] : change.stops) {
    PutText(out, key);
    PutStop(out, time);
  }
  return out;
}

Result<Change> DecodeChange(std::string_view record) {
  ByteReader in(record);
  if (in.Fixed<std::uint8_t>() != kRecordKind)
    return Fail(ErrorCode::kCorrupt, "a change of flags is of an unknown kind");
  Change change;
  change.revision = in.Varint();
  change.time = TimeFromMicros(in.Signed());
  for (std::string* text : {&change.who, &change.action, &change.comment}) *text = in.Text();
  for (const auto& [edits, section] : kSections) {
    for (auto left = in.Varint(); left > 0 && in.ok(); --left) {
      std::shared_ptr<const Value>& slot = (change.*edits)[std::string(in.Text())];
      const std::string_view json = in.Text();
      if (json.empty()) continue;
      MANX_ASSIGN(slot, ParseStored(json, change.revision));
    }
  }
  for (auto left = in.Varint(); left > 0 && in.ok(); --left) {
    const std::string key(in.Text());
    change.phases[key] = ReadPhase(in);
  }
  for (auto left = in.Varint(); left > 0 && in.ok(); --left) {
    const std::string key(in.Text());
    change.stops[key] = ReadStop(in);
  }
  if (!in.ok() || !in.done())
    return Fail(ErrorCode::kCorrupt, "revision {} of the flags is malformed", change.revision);
  return change;
}

Buffer EncodeDefinitions(const Definitions& definitions) {
  Buffer out;
  PutFixed(out, kDefinitionsKind);
  PutVarint(out, definitions.revision);
  PutSigned(out, Micros(definitions.updated));
  for (const auto& [edits, section] : kSections) {
    PutVarint(out, (definitions.*section).size());
    for (const auto& [name, definition] : definitions.*section) {
      PutText(out, name);
      PutVarint(out, definition.revision);
      PutText(out, definition.value->ToJson());
    }
  }
  for (const auto& [key, phases] : definitions.experiments) {
    for (const Phase& phase : phases) {
      PutText(out, key);
      PutPhase(out, phase);
      PutStop(out, phase.stopped);
    }
  }
  return out;
}

Result<Definitions> DecodeDefinitions(std::string_view stored) {
  ByteReader in(stored);
  if (in.Fixed<std::uint8_t>() != kDefinitionsKind)
    return Fail(ErrorCode::kCorrupt, "the flags are of an unknown kind");
  Definitions definitions;
  definitions.revision = in.Varint();
  definitions.updated = TimeFromMicros(in.Signed());
  for (const auto& [edits, section] : kSections) {
    for (auto left = in.Varint(); left > 0 && in.ok(); --left) {
      Definition& definition = (definitions.*section)[std::string(in.Text())];
      definition.revision = in.Varint();
      MANX_ASSIGN(definition.value, ParseStored(in.Text(), definition.revision));
    }
  }
  while (!in.done()) {
    Phases& phases = definitions.experiments[std::string(in.Text())];
    phases.push_back(ReadPhase(in));
    phases.back().stopped = ReadStop(in);
  }
  if (!in.ok()) return Fail(ErrorCode::kCorrupt, "revision {} of the flags is malformed", definitions.revision);
  return definitions;
}

Status Replay::Add(std::string_view record) {
  MANX_ASSIGN(const Change change, DecodeChange(record));
  Apply(change, definitions);
  summaries.push_back(Summarize(change));
  return {};
}

}  // namespace manx::experiments
