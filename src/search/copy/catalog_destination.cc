#include "search/copy/catalog_destination.h"

#include <algorithm>
#include <iterator>

#include "base/json_writer.h"
#include "search/mapping/mapping.h"
#include "search/opensearch/remote_index.h"

namespace manx::search::copy {
namespace {

constexpr std::string_view kWrites = "is_write_index";

std::vector<AliasAction> Additions(const std::string& index, const IndexSpec::Aliases& aliases) {
  std::vector<AliasAction> actions;
  for (const auto& [alias, options] : aliases) {
    AliasAction& action = actions.emplace_back(AliasAction{.indexes = index, .aliases = {alias}});
    if (const RawValue writes = RawValue(options)[kWrites]; writes.present())
      action.is_write_index = writes.json() == "true";
  }
  return actions;
}

}  // namespace

Result<std::vector<IndexSpec>> CatalogDestination::Find(const std::string& name) {
  MANX_TRY(catalog_.Sync());
  const std::shared_ptr<const Directory> directory = catalog_.directory();
  MANX_ASSIGN(const std::vector<IndexPtr> indexes, directory->Resolve(name, {.ignore_unavailable = true}));
  std::vector<IndexSpec> specs;
  specs.reserve(indexes.size());
  for (const IndexPtr& index : indexes) {
    MANX_TRY(opensearch::CheckWhole(*index));
    specs.push_back(SpecOf(*directory, *index));
  }
  return specs;
}

Status CatalogDestination::Create(IndexSpec spec) {
  const std::string settings = spec.SettingsJson();
  MANX_TRY(catalog_.Create(spec.name, {spec.mappings, settings, Additions(spec.name, spec.aliases)}));
  return {};
}

Status CatalogDestination::PutMapping(const std::string& index, std::string_view json) {
  MANX_ASSIGN(const IndexPtr found, catalog_.FindOne(index));
  return found->PutMapping(json);
}

Status CatalogDestination::PutSettings(const std::string& index, std::string_view json) {
  MANX_ASSIGN(const IndexPtr found, catalog_.FindOne(index));
  return found->PutSettings(json);
}

Status CatalogDestination::ChangeAliases(const std::vector<AliasChange>& changes) {
  std::vector<AliasAction> actions;
  for (const auto& [index, added, removed] : changes) {
    std::ranges::move(Additions(index, added), std::back_inserter(actions));
    if (!removed.empty()) actions.push_back({.kind = AliasAction::Kind::kRemove, .indexes = index, .aliases = removed});
  }
  return catalog_.ChangeAliases(actions);
}

IndexSpec SpecOf(const Directory& directory, const Index& index) {
  Buffer definition;
  JsonWriter out(definition);
  index.mapping()->Write(out.BeginObject().Key("mappings"));
  out.Key("settings").Raw(index.settings()->Encode()).EndObject();
  IndexSpec spec = IndexSpec::Read(index.name(), RawValue(definition.view()));
  spec.uuid = index.uuid();
  for (const auto& [alias, members] : directory.aliases) {
    const auto member = members.find(index.name());
    if (member == members.end()) continue;
    const std::optional<bool>& writes = member->second;
    spec.aliases[alias] = RawValue().With(kWrites, writes ? fmt::format("{}", *writes) : "");
  }
  return spec;
}

}  // namespace manx::search::copy
