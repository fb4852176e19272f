#include "search/opensearch/definitions.h"

#include <set>
#include <utility>

#include "search/fault.h"
#include "search/opensearch/client.h"

namespace manx::search::opensearch {
namespace {

constexpr std::string_view kIndex = "index.";
constexpr std::string_view kOwnPart = "manx_";
constexpr std::string_view kReplicas = "number_of_replicas";
constexpr std::string_view kAutoReplicas = "auto_expand_replicas";
constexpr std::string_view kDurability = "translog.durability";

void WriteTermsAnalyzer(JsonWriter& out) {
  out.Key("analysis.tokenizer.manx_words").BeginObject().Key("type").String("pattern");
  out.Key("pattern").String(kNextWord).EndObject();
  out.Key("analysis.filter.manx_gaps").BeginObject().Key("type").String("stop");
  out.Key("stopwords").BeginArray().String(kGap).EndArray().EndObject();
  out.Key("analysis.filter.manx_same").BeginObject().Raw(R"("type":"pattern_capture","preserve_original":false)");
  out.Key("patterns").BeginArray().String(fmt::format("([^{}]+)", kSameWord)).EndArray().EndObject();
  out.Key(fmt::format("analysis.analyzer.{}", kTermsAnalyzer));
  out.Raw(R"({"tokenizer":"manx_words","filter":["manx_gaps","manx_same"]})");
}

// "analysis.filter.manx_gaps.type".
bool IsOwnPart(std::string_view name) {
  return name.starts_with("analysis.") && name.substr(name.find('.', name.find('.') + 1) + 1).starts_with(kOwnPart);
}

Failure NotInOpenSearch(std::string_view name) {
  return Refuse(kIllegalArgument,
                "[{}] is Manx's own, and OpenSearch cannot index with it; define an analyzer with the filters "
                "lowercase and asciifolding",
                name);
}

// `name` is used as a part from `section` of the analysis.
Status CheckPart(const Setting& analysis, std::string_view section, std::string_view name) {
  const bool is_own = (name == "folding" || name == "filename") && At(analysis, {section}).Find(name) == nullptr;
  return is_own ? NotInOpenSearch(name) : Status();
}

Buffer JsonOf(const Mapping& mapping) {
  Buffer json;
  JsonWriter out(json);
  mapping.Write(out);
  return json;
}

// The dotted name of a field or an object, empty for the root, and one key of its definition.
using Parts = std::set<std::pair<std::string, std::string>>;

bool HoldsFields(const Setting& member) { return member.key == "properties" || member.key == "fields"; }

std::string FullNameOf(const std::string& parent, const Setting& field) {
  return parent.empty() ? field.key : parent + '.' + field.key;
}

void AddParts(const Setting& definition, const std::string& name, Parts& parts) {
  for (const Setting& member : definition.children) {
    parts.emplace(name, member.key);
    if (!HoldsFields(member)) continue;
    for (const Setting& field : member.children) AddParts(field, FullNameOf(name, field), parts);
  }
}

// Leaves the parts that are wanted, and what OpenSearch needs to find them. Returns whether there were any.
bool Prune(Setting& definition, const std::string& name, const Parts& wanted) {
  const auto own = wanted.lower_bound({name, ""});
  bool any = own != wanted.end() && own->first == name;
  for (Setting& member : definition.children) {
    if (!HoldsFields(member)) continue;
    std::vector<Setting> kept;
    for (Setting& field : member.children) {
      if (Prune(field, FullNameOf(name, field), wanted)) kept.push_back(std::move(field));
    }
    any = any || !kept.empty();
    member.children = std::move(kept);
  }
  // OpenSearch takes a field's missing parameter, and an object's missing `enabled`, for a change to the default.
  const Setting* type = definition.Find("type");
  if (type != nullptr && type->text != "object") return any;
  std::erase_if(definition.children, [&](const Setting& member) {
    return !HoldsFields(member) && member.key != "type" && member.key != "enabled" &&
           !wanted.contains({name, member.key});
  });
  return any;
}

Result<Definition> Make(std::string_view mappings, IndexSettings settings) {
  MANX_ASSIGN(auto mapping, Mapping::Create(mappings, settings.analysis));
  return Definition{std::move(mapping), std::make_shared<const IndexSettings>(std::move(settings))};
}

}  // namespace

Status CheckAnalysis(const Mapping& mapping) {
  const Setting& analysis = mapping.analyzers().definitions();
  for (const Setting& section : analysis.children) {
    for (const Setting& part : section.children) {
      if (part.key.starts_with(kOwnPart)) {
        return Refuse(kIllegalArgument, "names that start with {} are reserved, as [{}] does", kOwnPart, part.key);
      }
      MANX_TRY(CheckPart({}, {}, At(part, {"type"}).text));
      for (const std::string& filter : part.Texts("filter").value_or(std::vector<std::string>())) {
        MANX_TRY(CheckPart(analysis, "filter", filter));
      }
    }
  }
  for (const Field& field : mapping.fields()) {
    for (const auto& [parameter, json] : field.parameters) {
      if (parameter != "analyzer" && parameter != "search_analyzer" && parameter != "normalizer") continue;
      MANX_ASSIGN(const Setting name, Setting::Parse(json));
      MANX_TRY(CheckPart(analysis, parameter == "normalizer" ? "normalizer" : "analyzer", name.text));
    }
  }
  return {};
}

Result<Definition> Definition::Parse(std::string_view mappings, std::string_view settings) {
  MANX_ASSIGN(IndexSettings parsed, IndexSettings::Parse(settings, /*on_opensearch=*/true));
  // One copy would be lost with its node.
  if (settings.find(kReplicas) == std::string_view::npos) parsed.written.try_emplace(std::string(kAutoReplicas), "0-1");
  MANX_ASSIGN(Definition definition, Make(mappings, std::move(parsed)));
  if (const auto& protection = definition.mapping->protection(); protection && protection->private_scoring) {
    return Refuse(kIllegalArgument,
                  R"(on OpenSearch a protected index needs "scoring": "global" beside [_meta.manx.container_field]: )"
                  "OpenSearch scores by the statistics of the whole index, so hidden documents change the scores of "
                  "visible ones, and a user can learn from that how common a word is");
  }
  return definition;
}

Result<Definition> Definition::Read(const Setting& described) {
  Setting known;
  for (const Setting& setting : At(described, {"settings"}).children) {
    if (!setting.key.starts_with(kIndex)) continue;
    const std::string_view name = std::string_view(setting.key).substr(kIndex.size());
    if (IndexSettings::Knows(name) && !IsOwnPart(name) && name != kDurability && name != "requests.cache.enable") {
      known.children.push_back(setting);
    }
  }
  MANX_ASSIGN(IndexSettings settings, IndexSettings::Parse(known.ToJson(), /*on_opensearch=*/true));
  return Make(At(described, {"mappings"}).ToJson(), std::move(settings));
}

Result<Buffer> Definition::Creation(std::string_view token) const {
  MANX_TRY(CheckAnalysis(*mapping));
  Buffer body;
  JsonWriter out(body);
  out.BeginObject().Key("aliases").BeginObject().Key(token).Raw("{}").EndObject();
  out.Key("mappings").Raw(JsonOf(*mapping).view()).Key("settings").BeginObject();
  for (const auto& [name, text] : settings->written) {
    if (name != kDurability) out.Key(name).String(text);
  }
  // A template of the cluster's might say otherwise.
  out.Key(kDurability).String("request").Key("max_ngram_diff").Int(UINT8_MAX);
  if (!settings->analysis.empty()) out.Key("analysis").Raw(settings->analysis);
  WriteTermsAnalyzer(out);
  out.EndObject().EndObject();
  return body;
}

Result<Buffer> MappingChange(const Mapping& merged, std::string_view given) {
  MANX_TRY(CheckAnalysis(merged));
  MANX_ASSIGN(const Setting named, Setting::Parse(given));
  MANX_ASSIGN(Setting whole, Setting::Parse(JsonOf(merged).view()));
  Parts wanted;
  AddParts(named, "", wanted);
  Prune(whole, "", wanted);
  return Buffer(whole.ToJson());
}

Result<Buffer> MappingGrowth(const Mapping& before, const Mapping& grown) {
  MANX_ASSIGN(const Setting old, Setting::Parse(JsonOf(before).view()));
  MANX_ASSIGN(Setting whole, Setting::Parse(JsonOf(grown).view()));
  Parts known;
  Parts wanted;
  AddParts(old, "", known);
  AddParts(whole, "", wanted);
  std::erase_if(wanted, [&](const auto& part) { return known.contains(part); });
  Prune(whole, "", wanted);
  return Buffer(whole.ToJson());
}

Buffer SettingsChange(const IndexSettings& before, const IndexSettings& after) {
  auto wanted = after.written;
  const auto differs = [&](std::string_view name) {
    const auto old = before.written.find(name);
    const auto now = wanted.find(name);
    return now != wanted.end() && (old == before.written.end() || old->second != now->second);
  };
  if (differs(kReplicas) && !differs(kAutoReplicas)) wanted.erase(std::string(kAutoReplicas));
  if (wanted == before.written) return {};
  Buffer body;
  JsonWriter out(body);
  out.BeginObject();
  for (const auto& [name, text] : wanted) {
    if (differs(name)) out.Key(name).String(text);
  }
  for (const auto& [name, text] : before.written) {
    if (!wanted.contains(name)) out.Key(name).Null();
  }
  out.EndObject();
  return body;
}

}  // namespace manx::search::opensearch
