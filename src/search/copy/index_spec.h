#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "search/copy/raw_value.h"
#include "search/copy/remote.h"

namespace manx::search::copy {

inline constexpr std::string_view kWriteBlock = "blocks.write";

// All of an index but its documents.
struct IndexSpec {
  using Aliases = std::map<std::string, std::string, std::less<>>;  // Each one's JSON object.

  // From an entry of GET /{index}, or a body for PUT /{index}.
  static IndexSpec Read(std::string name, RawValue definition);
  // The body for PUT /{index}.
  [[nodiscard]] std::string Body() const;
  [[nodiscard]] std::string SettingsJson() const;

  [[nodiscard]] bool is_protected() const { return protection().present(); }
  [[nodiscard]] RawValue protection() const { return RawValue(mappings)["_meta"]["manx"]; }
  [[nodiscard]] bool scores_privately() const { return is_protected() && protection()["scoring"].Text() != "global"; }
  // Does nothing to an open index.
  void ScoreGlobally();

  // By dotted name, with subfields and objects.
  [[nodiscard]] std::map<std::string, std::string> FieldTypes() const;
  [[nodiscard]] std::string Setting(std::string_view setting) const;
  // `setting` may start with "index.".
  void Set(std::string_view setting, std::string_view text);
  // Manx writes 0 replicas where none were asked for, and on OpenSearch that would leave one copy of each document.
  void LeaveReplicasToServer();
  // Drops the settings that such a server would refuse, and gives their names.
  std::vector<std::string> FitSettings(bool for_manx);

  std::string name;
  std::string uuid;
  std::string mappings = "{}";
  // JSON by dotted name, without "index.", and without those that the server sets by itself.
  std::map<std::string, std::string, std::less<>> settings;
  Aliases aliases;
};

// Whether a Manx takes it, on either back end.
bool IsManxSetting(std::string_view setting, std::string_view json);

// The indexes that a name, an alias or a pattern stands for; none if it is unknown.
Result<std::vector<IndexSpec>> Describe(Remote& remote, std::string_view expression);

// The same, but it fails if there is none, for one that does not keep its documents whole, and for one that is read
// past the Manx that keeps it.
Result<std::vector<IndexSpec>> DescribeOriginals(Remote& remote, std::string_view expression);

// For a protected index that is bound for OpenSearch.
Failure NeedsGlobalScoring();

}  // namespace manx::search::copy
