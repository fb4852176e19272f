#include "search/index/directory.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "search/fault.h"
#include "search/index/names.h"
#include "search/name_pattern.h"

namespace manx::search {
namespace {

std::vector<std::string_view> Matches(const Directory& directory, std::string_view pattern,
                                      const ResolveOptions& options) {
  std::vector<std::string_view> names;
  for (const auto& [name, index] : directory.indexes) {
    if (NameFits(pattern, name)) names.emplace_back(name);
  }
  for (const auto& [alias, members] : directory.aliases) {
    if (!options.follows_aliases || !NameFits(pattern, alias)) continue;
    for (const auto& [name, writes] : members) names.emplace_back(name);
  }
  if (options.only_protected) std::erase_if(names, [&](auto name) { return !directory.IsProtectedName(name); });
  return names;
}

Status CheckAlias(const Directory& after, const Directory& before, const std::string& alias,
                  const Directory::Members& members) {
  if (after.indexes.contains(alias)) {
    return Refuse(kInvalidAliasName, "Invalid alias name [{}], an index exists with the same name as the alias", alias);
  }
  std::string_view open;
  bool is_protected = false;
  std::size_t writers = 0;
  for (const auto& [name, writes] : members) {
    if (after.indexes.at(name)->is_protected()) {
      is_protected = true;
    } else {
      open = name;
    }
    writers += writes.value_or(false) ? 1 : 0;
  }
  if (writers > 1) return Refuse(kIllegalArgument, "alias [{}] has more than one write index", alias);
  if (!open.empty() && (is_protected || before.IsProtectedName(alias))) {
    return Refuse(kIllegalArgument,
                  "the name [{}] {} for a protected index, so it cannot be an alias of the open index [{}]; give "
                  "that index a _meta.manx.container_field, or choose another name",
                  alias, is_protected ? "would stand" : "has stood", open);
  }
  return {};
}

// Whether there was anything to remove.
bool RemoveAliases(Directory& directory, const std::string& index, std::string_view pattern) {
  const bool is_name = pattern != "_all" && pattern.find('*') == std::string_view::npos;
  auto [alias, end] =
      is_name ? directory.aliases.equal_range(pattern) : std::pair(directory.aliases.begin(), directory.aliases.end());
  bool removed = false;
  while (alias != end) {
    if (pattern == "_all" || NameFits(pattern, alias->first)) removed |= alias->second.erase(index) > 0;
    alias = alias->second.empty() ? directory.aliases.erase(alias) : std::next(alias);
  }
  return removed;
}

}  // namespace

Result<std::vector<IndexPtr>> Directory::Resolve(std::string_view expression, const ResolveOptions& options) const {
  if (const auto index = indexes.find(expression); index != indexes.end()) return std::vector{index->second};
  if (expression.empty() || expression == "_all") expression = "*";
  std::set<std::string_view> names;
  bool after_wildcard = false;
  for (const std::string_view part : SplitList(expression)) {
    if (after_wildcard && part.starts_with('-')) {
      for (const std::string_view name : Matches(*this, part.substr(1), options)) names.erase(name);
    } else if (part.find('*') != std::string_view::npos) {
      after_wildcard = true;
      const std::vector<std::string_view> matches = Matches(*this, part, options);
      if (matches.empty() && !options.allow_no_indices) return NoSuchIndex(part);
      names.insert(matches.begin(), matches.end());
    } else if (indexes.contains(part)) {
      names.insert(part);
    } else if (const auto alias = aliases.find(part); alias != aliases.end()) {
      if (!options.follows_aliases) {
        return Refuse(kIllegalArgument,
                      "The provided expression [{}] matches an alias, specify the corresponding concrete indices "
                      "instead.",
                      part);
      }
      for (const auto& [name, writes] : alias->second) names.insert(name);
    } else if (part.starts_with('_')) {
      return Refuse(kInvalidIndexName, "Invalid index name [{}], must not start with '_'.", part);
    } else if (!options.ignore_unavailable) {
      return NoSuchIndex(part);
    }
  }
  if (names.empty() && !options.allow_no_indices) return NoSuchIndex(expression);
  std::vector<IndexPtr> resolved;
  resolved.reserve(names.size());
  for (const std::string_view name : names) resolved.push_back(indexes.find(name)->second);
  return resolved;
}

Result<IndexPtr> Directory::FindOne(std::string_view name) const {
  if (const auto index = indexes.find(name); index != indexes.end()) return index->second;
  const auto alias = aliases.find(name);
  if (alias == aliases.end()) return NoSuchIndex(name);
  if (alias->second.size() > 1) {
    return Refuse(kIllegalArgument, "alias [{}] has more than one index associated with it; name one of them", name);
  }
  return indexes.at(alias->second.begin()->first);
}

Result<IndexPtr> Directory::FindWritable(std::string_view name) const {
  if (const auto index = indexes.find(name); index != indexes.end()) return index->second;
  const auto alias = aliases.find(name);
  if (alias == aliases.end()) return NoSuchIndex(name);
  for (const auto& [member, writes] : alias->second) {
    if (writes.value_or(alias->second.size() == 1)) return indexes.at(member);
  }
  return Refuse(kIllegalArgument, "no write index is defined for alias [{}]; give one of its indexes is_write_index",
                name);
}

bool Directory::IsProtectedName(std::string_view name) const {
  if (const auto index = indexes.find(name); index != indexes.end()) return index->second->is_protected();
  if (const auto alias = aliases.find(name); alias != aliases.end()) {
    return indexes.at(alias->second.begin()->first)->is_protected();
  }
  return std::ranges::find(once_protected, name) != once_protected.end();
}

void Directory::RemoveIndex(const std::string& name) {
  RemoveAliases(*this, name, "*");
  indexes.erase(name);
}

Status Directory::Apply(std::span<const AliasAction> actions) {
  std::vector<IndexPtr> dropped;
  std::string_view missing;
  bool acted = false;
  for (const AliasAction& action : actions) {
    MANX_ASSIGN(const auto targets, Resolve(action.indexes, {.allow_no_indices = false, .follows_aliases = false}));
    if (action.kind == AliasAction::Kind::kRemoveIndex) dropped.insert(dropped.end(), targets.begin(), targets.end());
    acted |= action.kind != AliasAction::Kind::kRemove;
    for (const std::string& alias : action.aliases) {
      if (action.kind == AliasAction::Kind::kAdd) {
        MANX_TRY(CheckAliasName(alias));
        for (const IndexPtr& index : targets) aliases[alias][index->name()] = action.is_write_index;
        if (aliases.size() > kAliasesMax) return Refuse(kIllegalArgument, "there may be {} aliases", kAliasesMax);
        continue;
      }
      bool removed = false;
      for (const IndexPtr& index : targets) removed |= RemoveAliases(*this, index->name(), alias);
      if (!removed && action.must_exist) return Refuse(kAliasesNotFound, "aliases [{}] missing", alias);
      if (!removed) missing = alias;
      acted |= removed;
    }
  }
  if (!acted && !missing.empty()) return Refuse(kAliasesNotFound, "aliases [{}] missing", missing);
  for (const IndexPtr& index : dropped) RemoveIndex(index->name());
  return {};
}

Status Directory::Settle(const Directory& before) {
  for (const auto& [alias, members] : aliases) MANX_TRY(CheckAlias(*this, before, alias, members));
  const auto in_use = [&](const std::string& name) { return indexes.contains(name) || aliases.contains(name); };
  const auto note_if_gone = [&](const std::string& name) {
    if (!in_use(name) && before.IsProtectedName(name)) once_protected.push_back(name);
  };
  std::erase_if(once_protected, in_use);
  for (const auto& [name, index] : before.indexes) note_if_gone(name);
  for (const auto& [name, members] : before.aliases) note_if_gone(name);
  if (once_protected.size() > kOnceProtectedMax) {
    once_protected.erase(once_protected.begin(), once_protected.end() - kOnceProtectedMax);
  }
  return {};
}

}  // namespace manx::search
