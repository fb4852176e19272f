#include "search/index/catalog.h"

#include "search/fault.h"
#include "search/index/names.h"

namespace manx::search {

Catalog::Catalog(std::size_t indexes_max, bool auto_create) : indexes_max_(indexes_max), auto_create_(auto_create) {
  Publish(std::make_shared<const Directory>());
}

Status Catalog::CheckNewName(const Directory& directory, std::string_view name,
                             const IndexDefinition& definition) const {
  MANX_TRY(CheckIndexName(name));
  if (const auto index = directory.indexes.find(name); index != directory.indexes.end()) {
    return Refuse(kAlreadyExists, "index [{}/{}] already exists", name, index->second->uuid());
  }
  if (directory.aliases.contains(name)) {
    return Refuse(kInvalidIndexName, "Invalid index name [{}], already exists as alias", name);
  }
  if (definition.by_write && directory.IsProtectedName(name)) {
    return Refuse(kIllegalArgument,
                  "the name [{}] has stood for a protected index, so a write does not create an open one under it; "
                  "create the index first",
                  name);
  }
  if (directory.indexes.size() >= indexes_max_) {
    return Refuse(kIllegalArgument, "there are {} indexes already (search.indexes_max)", directory.indexes.size());
  }
  return {};
}

Status Catalog::AddAliases(std::string_view name, const IndexDefinition& definition, Directory& next) {
  std::vector<AliasAction> aliases = definition.aliases;
  for (AliasAction& action : aliases) action.indexes = name;
  return next.Apply(aliases);
}

Result<IndexPtr> Catalog::FindOrCreate(std::string_view name) {
  const auto settled = [](const Result<IndexPtr>& found) {
    return found || found.error().code != ErrorCode::kNotFound;
  };
  if (auto found = FindWritable(name); settled(found)) return found;
  if (!auto_create_) return Refuse(kIndexNotFound, "no such index [{}], and search.auto_create_index is false", name);
  Result<IndexPtr> created = Create(name, {.by_write = true});
  if (created || Describe(created.error()).type == kIllegalArgument.type) return created;
  // Another write may have come first.
  if (auto found = FindWritable(name); settled(found)) return found;
  return created;
}

Status Catalog::Delete(std::string_view expression, ResolveOptions options) {
  options.follows_aliases = false;
  return Change([&](Directory& next) -> Status {
    MANX_ASSIGN(const auto doomed, next.Resolve(expression, options));
    for (const IndexPtr& index : doomed) next.RemoveIndex(index->name());
    return {};
  });
}

Status Catalog::ChangeAliases(std::span<const AliasAction> actions) {
  return Change([&](Directory& next) { return next.Apply(actions); });
}

}  // namespace manx::search
