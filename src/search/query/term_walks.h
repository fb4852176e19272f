// The terms of a dictionary that a query names, in their order.
#pragma once

#include <functional>

#include "search/query/query.h"
#include "search/query/work.h"
#include "search/segment/term_dictionary.h"

namespace manx::search {

// Adds its work to `steps`.
bool FitsWildcard(const WildcardQuery& query, std::string_view term, std::uint64_t& steps);

// Returns whether to go on.
using TermVisit = std::function<bool(const TermCursor& term)>;

// Its terms must be sorted.
void WalkTerms(const TermDictionary& terms, const TermSetQuery& query, Work& work, const TermVisit& visit);
void WalkTerms(const TermDictionary& terms, const PrefixQuery& query, Work& work, const TermVisit& visit);
void WalkTerms(const TermDictionary& terms, const WildcardQuery& query, Work& work, const TermVisit& visit);
void WalkTerms(const TermDictionary& terms, const TermRangeQuery& query, Work& work, const TermVisit& visit);

// `likeness` is 1 less the share of the shorter word's characters that were edited. It may be negative.
void WalkNearTerms(const TermDictionary& terms, const FuzzyQuery& query, Work& work,
                   const std::function<void(const TermCursor& term, float likeness)>& visit);

}  // namespace manx::search
