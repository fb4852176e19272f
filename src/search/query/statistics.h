#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "search/query/bm25.h"
#include "search/query/query.h"
#include "search/query/term_scorer.h"
#include "search/query/view.h"
#include "search/query/work.h"

namespace manx::search {

struct FieldStatistics {
  FieldId id;
  std::uint64_t doc_count;
  LengthFactors factors;
};

struct FoundTerm {
  std::vector<TermSite> sites;  // By segment.
  std::uint64_t doc_count = 0;  // For BM25; 0 unless it was counted.
};

struct NearTerm {
  std::string term;
  float likeness;
};

// All that a query learns from more than one segment. A user's figures and expansions owe nothing to hidden documents.
// The view and the work must outlive it, and it the plans that use its fields.
class Statistics {
 public:
  Statistics(const View& view, Work& work) : view_(view), work_(work) {}

  const FieldStatistics& OfField(FieldId field);
  FoundTerm Find(FieldId field, std::string_view term, bool counts);
  // What each document with this value of a boolean field scores.
  float ScoreOfBoolean(const BooleanValueQuery& query, float boost);

  // Adds the first terms with this prefix to `terms`, until those are `count_max`.
  void ExpandPrefix(FieldId field, const std::string& prefix, std::uint32_t count_max, std::vector<std::string>& terms);
  // The most alike first.
  std::vector<NearTerm> ExpandFuzzy(const FuzzyQuery& query);

 private:
  // Whether a term may take a place among a limited number of expansions.
  bool IsOffered(const VisibleSegment& part, const SegmentField& field, const TermInfo& term);

  const View& view_;
  Work& work_;
  std::vector<std::unique_ptr<FieldStatistics>> fields_;
};

}  // namespace manx::search
