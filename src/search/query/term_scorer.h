#pragma once

#include <cstdint>
#include <optional>

#include "search/query/bm25.h"
#include "search/query/scorer.h"
#include "search/segment/term_dictionary.h"

namespace manx::search {

// A term in one segment.
struct TermSite {
  TermInfo info;                               // Its `doc_count` is 0 where no visible document has the term.
  std::optional<std::uint32_t> visible_count;  // If it is known.
};

// What a term gives as a match's score. All but the first need a text field.
enum class TermScoring : std::uint8_t {
  kZero,
  kBm25,
  kCeiling,    // As kBm25 under a floor, and as kZero without one: for a parent that only prunes by it.
  kFrequency,  // It must get no floor.
};

ScorerPtr MakeTermScorer(Scope& scope, const SegmentField& field, const TermSite& site,
                         TermScoring scoring = TermScoring::kZero, Bm25 bm25 = {});

// Scores terms of a text field as one, by the sum of their frequencies.
ScorerPtr MakeSynonymScorer(Scope& scope, const SegmentField& field, std::span<const TermSite> sites, Bm25 bm25);

}  // namespace manx::search
