// An index's mapping and settings, as OpenSearch is given them and as it shows them.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "base/result.h"
#include "search/analysis/setting.h"
#include "search/index/settings.h"
#include "search/mapping/mapping.h"

namespace manx::search::opensearch {

// Manx analyses a query's text itself. Every index gets this analyzer, which takes the terms as they are: kNextWord
// moves to the next position, kSameWord stays, and a word that is kGap leaves its position empty. The three are
// noncharacters, which Unicode keeps for such use.
inline constexpr std::string_view kTermsAnalyzer = "manx_terms";
inline constexpr std::string_view kNextWord = "\uFDD0";
inline constexpr std::string_view kSameWord = "\uFDD1";
inline constexpr std::string_view kGap = "\uFDD2";

struct Definition {
  // From a user's JSON, either of which may be empty.
  static Result<Definition> Parse(std::string_view mappings, std::string_view settings);
  // From an index's entry in the reply to GET /{index}?flat_settings.
  static Result<Definition> Read(const Setting& described);

  // The body of PUT /{index}.
  [[nodiscard]] Result<Buffer> Creation(std::string_view token) const;

  std::shared_ptr<const Mapping> mapping;
  std::shared_ptr<const IndexSettings> settings;
};

// Fails if the mapping needs an analyzer that OpenSearch lacks.
Status CheckAnalysis(const Mapping& mapping);

// Two bodies of PUT /{index}/_mapping. They leave out the rest of the mapping, which another request may be changing.
// The parts of `merged` that a user's JSON names.
Result<Buffer> MappingChange(const Mapping& merged, std::string_view given);
// The fields that `before` lacks.
Result<Buffer> MappingGrowth(const Mapping& before, const Mapping& grown);

// The body of PUT /{index}/_settings; empty when there is no difference.
Buffer SettingsChange(const IndexSettings& before, const IndexSettings& after);

}  // namespace manx::search::opensearch
