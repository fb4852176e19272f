#include "search/copy/index_spec.h"

#include <algorithm>
#include <array>

#include "base/json_writer.h"
#include "base/text.h"
#include "search/index/settings.h"
#include "search/opensearch/definitions.h"

namespace manx::search::copy {
namespace {

constexpr std::string_view kIndexPrefix = "index.";
constexpr int kDepthMax = 64;

// These tell of one index's life and place, so its copy gets its own.
constexpr std::array<std::string_view, 11> kServersOwn{"uuid",
                                                       "creation_date",
                                                       "provided_name",
                                                       "version.",
                                                       "history.uuid",
                                                       "replication.type",
                                                       "resize.",
                                                       "remote_store.",
                                                       "verified_before_close",
                                                       "shrink.source",
                                                       "routing.allocation.initial_recovery"};

std::string_view WithoutIndex(std::string_view name) {
  return name.substr(name.starts_with(kIndexPrefix) ? kIndexPrefix.size() : 0);
}

void AddSettings(RawValue object, const std::string& prefix, int depth, IndexSpec& spec) {
  for (const auto& [key, value] : object.Members()) {
    const std::string path = prefix + key;
    const std::string_view name = WithoutIndex(path);
    if (value.is_object() && depth < kDepthMax) {
      AddSettings(value, path + '.', depth + 1, spec);
    } else if (name == "uuid") {
      spec.uuid = value.Text();
    } else if (std::ranges::none_of(kServersOwn, [&](std::string_view own) { return name.starts_with(own); })) {
      spec.settings.emplace(name, value.json());
    }
  }
}

void AddFieldTypes(RawValue field, const std::string& prefix, int depth, std::map<std::string, std::string>& types) {
  if (depth == kDepthMax) return;
  for (const std::string_view children : {"properties", "fields"}) {
    for (const auto& [name, child] : field[children].Members()) {
      types[prefix + name] = child["type"].present() ? child["type"].Text() : "object";
      AddFieldTypes(child, prefix + name + '.', depth + 1, types);
    }
  }
}

}  // namespace

IndexSpec IndexSpec::Read(std::string name, RawValue definition) {
  IndexSpec spec{.name = std::move(name)};
  if (definition["mappings"].present()) spec.mappings = definition["mappings"].json();
  AddSettings(definition["settings"], "", 0, spec);
  for (const auto& [alias, options] : definition["aliases"].Members()) spec.aliases.emplace(alias, options.json());
  return spec;
}

std::string IndexSpec::Body() const {
  Buffer text;
  JsonWriter out(text);
  out.BeginObject().Key("mappings").Raw(mappings).Key("settings").Raw(SettingsJson()).Key("aliases").BeginObject();
  for (const auto& [alias, options] : aliases) out.Key(alias).Raw(options);
  out.EndObject().EndObject();
  return std::string(text.view());
}

std::string IndexSpec::SettingsJson() const {
  Buffer text;
  JsonWriter out(text);
  out.BeginObject();
  for (const auto& [setting, value] : settings) out.Key(std::string(kIndexPrefix) + setting).Raw(value);
  out.EndObject();
  return std::string(text.view());
}

void IndexSpec::ScoreGlobally() {
  if (!scores_privately()) return;
  const RawValue root(mappings);
  mappings = root.With("_meta", root["_meta"].With("manx", protection().With("scoring", R"("global")")));
}

std::map<std::string, std::string> IndexSpec::FieldTypes() const {
  std::map<std::string, std::string> types;
  AddFieldTypes(RawValue(mappings), "", 0, types);
  return types;
}

std::string IndexSpec::Setting(std::string_view setting) const {
  const auto found = settings.find(setting);
  return found == settings.end() ? "" : RawValue(found->second).Text();
}

void IndexSpec::Set(std::string_view setting, std::string_view text) {
  // It would override the number.
  if (WithoutIndex(setting) == "number_of_replicas") settings.erase("auto_expand_replicas");
  settings[std::string(WithoutIndex(setting))] = JsonString(text);
}

void IndexSpec::LeaveReplicasToServer() {
  if (Setting("number_of_replicas") == "0") settings.erase("number_of_replicas");
}

std::vector<std::string> IndexSpec::FitSettings(bool for_manx) {
  std::vector<std::string> dropped;
  std::erase_if(settings, [&](const auto& entry) {
    const auto& [setting, value] = entry;
    const bool fits =
        for_manx ? IsManxSetting(setting, value) : !setting.starts_with("blocks.") || setting == kWriteBlock;
    if (!fits) dropped.push_back(setting);
    return !fits;
  });
  return dropped;
}

bool IsManxSetting(std::string_view setting, std::string_view json) {
  return IndexSettings::Parse(RawValue().With(setting, json), /*on_opensearch=*/true).has_value();
}

Result<std::vector<IndexSpec>> Describe(Remote& remote, std::string_view expression) {
  if (expression.empty()) return InvalidArgument("the index's name is empty");
  if (expression.starts_with('_') && expression != "_all")
    return InvalidArgument("{} is no index's name, since it starts with _", Quote(expression));
  std::vector<IndexSpec> specs;
  const auto body = remote.Call({"GET", "/" + PathSegment(expression)});
  if (!body && body.error().code == ErrorCode::kNotFound) return specs;
  if (!body) return Failure(body.error());
  for (const auto& [name, definition] : RawValue(*body).Members()) specs.push_back(IndexSpec::Read(name, definition));
  return specs;
}

Result<std::vector<IndexSpec>> DescribeOriginals(Remote& remote, std::string_view expression) {
  MANX_ASSIGN(std::vector<IndexSpec> specs, Describe(remote, expression));
  if (specs.empty()) return Fail(ErrorCode::kNotFound, "{} has no index {}", remote.url(), Quote(expression));
  for (const IndexSpec& spec : specs) {
    const RawValue source = RawValue(spec.mappings)["_source"];
    if (source["enabled"].Text() == "false" || source["includes"].present() || source["excludes"].present())
      return InvalidArgument("the mapping of {} leaves `_source` out, or a part of it", Quote(spec.name));
    // Its aliases and a part of its analysis mean something only to that Manx.
    if (spec.settings.contains(fmt::format("analysis.analyzer.{}.tokenizer", opensearch::kTermsAnalyzer)))
      return InvalidArgument("a Manx keeps {} at {}; give --from the URL of that Manx", Quote(spec.name), remote.url());
  }
  return specs;
}

Failure NeedsGlobalScoring() {
  return Fail(
      ErrorCode::kConflict,
      "it is protected, and scores a user's hits by that user's documents alone. OpenSearch scores by the whole "
      "index, so there a score can tell something about hidden documents. To give up private scores, add "
      R"(--global-scoring, which sets "scoring": "global" in the copy)");
}

}  // namespace manx::search::copy
