// What each name stands for, at one moment. A change works on a copy.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "search/index/index.h"

namespace manx::search {

using IndexPtr = std::shared_ptr<Index>;

struct ResolveOptions {
  bool ignore_unavailable = false;  // A name that is neither an index nor an alias is passed over.
  bool allow_no_indices = true;     // A wildcard may match nothing.
  bool only_protected = false;      // Wildcards pass over open indexes, as they should for an end user.
  bool follows_aliases = true;      // Otherwise an alias is an error, and wildcards pass over them.
};

struct AliasAction {
  enum class Kind : std::uint8_t { kAdd, kRemove, kRemoveIndex };

  Kind kind = Kind::kAdd;
  std::string indexes;               // As Resolve() takes them.
  std::vector<std::string> aliases;  // Of kRemove, patterns.
  std::optional<bool> is_write_index = {};
  bool must_exist = false;
};

struct Directory {
  // By index name: its `is_write_index`. Never empty.
  using Members = std::map<std::string, std::optional<bool>, std::less<>>;

  static constexpr std::size_t kAliasesMax = 10'000;
  static constexpr std::size_t kOnceProtectedMax = 10'000;

  // Catalog describes these three.
  [[nodiscard]] Result<std::vector<IndexPtr>> Resolve(std::string_view expression, const ResolveOptions& options) const;
  [[nodiscard]] Result<IndexPtr> FindOne(std::string_view name) const;
  [[nodiscard]] Result<IndexPtr> FindWritable(std::string_view name) const;

  // Whether the name stands for a protected index, or last did.
  [[nodiscard]] bool IsProtectedName(std::string_view name) const;

  // After a failure the directory is half changed.
  Status Apply(std::span<const AliasAction> actions);
  void RemoveIndex(const std::string& name);
  // Ends a change: checks it as a whole against what was there before, and notes the protected names that have gone.
  Status Settle(const Directory& before);

  bool operator==(const Directory&) const = default;

  std::map<std::string, IndexPtr, std::less<>> indexes;
  std::map<std::string, Members, std::less<>> aliases;
  // Names that are free now, and last stood for a protected index. The oldest first.
  std::vector<std::string> once_protected;
};

}  // namespace manx::search
