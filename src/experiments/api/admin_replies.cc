#include "experiments/api/admin_replies.h"

#include <map>
#include <set>
#include <string>

#include "experiments/eval/rule.h"

namespace manx::experiments {
namespace {

void WriteMembers(const DefinitionMap& section, JsonWriter& out) {
  for (const auto& [name, definition] : section) definition.value->Write(out.Key(name));
}

void WriteSection(const DefinitionMap& section, JsonWriter& out) {
  WriteMembers(section, out.BeginObject());
  out.EndObject();
}

void WriteEdits(const Edits& edits, const DefinitionMap& before, JsonWriter& out) {
  out.BeginObject();
  for (const auto& [name, value] : edits) {
    out.Key(name).BeginObject();
    if (const auto old = before.find(name); old != before.end()) old->second.value->Write(out.Key("before"));
    if (value) value->Write(out.Key("after"));
    out.EndObject();
  }
  out.EndObject();
}

std::set<std::string> ExperimentsOf(const std::string& key, const Value& flag) {
  std::set<std::string> keys;
  for (const Value& rule : ItemsOf(flag["rules"])) {
    if (KindOf(rule) == Rule::Kind::kExperiment) keys.insert(ExperimentKeyOf(rule, key));
  }
  return keys;
}

void WritePhase(std::size_t number, const Phase& phase, JsonWriter& out) {
  out.BeginObject().Key("phase").Int(static_cast<std::int64_t>(number)).Key("start").String(FormatTime(phase.start));
  out.Key("variations").Strings(phase.variations);
  out.Key("weights").BeginArray();
  for (const double weight : phase.weights) out.Double(weight);
  out.EndArray().Key("hash_version").Int(phase.hash_version).EndObject();
}

JsonWriter& WriteRevision(std::uint64_t revision, JsonWriter& out) {
  return out.Key("revision").Int(static_cast<std::int64_t>(revision));
}

}  // namespace

void WriteExport(const Definitions& definitions, JsonWriter& out) {
  WriteSection(definitions.flags, out.BeginObject().Key("features"));
  WriteSection(definitions.saved_groups, out.Key("savedGroups"));
  WriteMembers(definitions.extras, out);
  WriteSection(definitions.kills, out.Key("killed"));
  WriteRevision(definitions.revision, out).Key("dateUpdated").String(FormatTime(definitions.updated)).EndObject();
}

void WriteFlagList(const Definitions& definitions, JsonWriter& out) {
  WriteRevision(definitions.revision, out.BeginObject()).Key("flags").BeginArray();
  for (const auto& [key, flag] : definitions.flags) {
    WriteRevision(flag.revision, out.BeginObject().Key("key").String(key));
    (*flag.value)["defaultValue"].Write(out.Key("defaultValue"));
    out.Key("rules").Int(std::ssize(ItemsOf((*flag.value)["rules"])));
    out.Key("experiments").Strings(ExperimentsOf(key, *flag.value));
    out.Key("killed").Bool(definitions.kills.contains(key)).EndObject();
  }
  out.EndArray().EndObject();
}

void WriteExperimentList(const Definitions& definitions, JsonWriter& out) {
  std::map<std::string, std::vector<std::string_view>> running;
  for (const auto& [key, flag] : definitions.flags) {
    if (definitions.kills.contains(key)) continue;
    for (const std::string& experiment : ExperimentsOf(key, *flag.value)) running[experiment].emplace_back(key);
  }
  out.BeginObject().Key("experiments").BeginArray();
  for (const auto& [key, phases] : definitions.experiments) {
    out.BeginObject().Key("key").String(key).Key("flags").Strings(running[key]);
    out.Key("phases").BeginArray();
    for (std::size_t i = 0; i < phases.size(); ++i) WritePhase(i, phases[i], out);
    out.EndArray().EndObject();
  }
  out.EndArray().EndObject();
}

void WriteChange(const Change& change, const Definitions& before, JsonWriter& out) {
  WriteSummaryMembers(Summarize(change), out.BeginObject());
  WriteEdits(change.flags, before.flags, out.Key("edits").BeginObject().Key("features"));
  WriteEdits(change.saved_groups, before.saved_groups, out.Key("savedGroups"));
  WriteEdits(change.kills, before.kills, out.Key("killed"));
  WriteEdits(change.extras, before.extras, out.Key("other"));
  out.EndObject().EndObject();
}

void WriteSummaryMembers(const ChangeSummary& summary, JsonWriter& out) {
  WriteRevision(summary.revision, out).Key("time").String(FormatTime(summary.time)).Key("who");
  if (summary.who.empty()) {
    out.Null();
  } else {
    out.String(summary.who);
  }
  out.Key("action").String(summary.action).Key("comment").String(summary.comment);
  WriteEditedNames(summary, out);
}

void WriteEditedNames(const ChangeSummary& summary, JsonWriter& out) {
  out.Key("flags").Strings(summary.flags);
  out.Key("saved_groups").Strings(summary.saved_groups);
}

}  // namespace manx::experiments
