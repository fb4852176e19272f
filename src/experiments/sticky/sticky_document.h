// Sticky documents as the store keeps them. docs/storage.md has their stored form.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "experiments/eval/sticky_assignments.h"

namespace manx::experiments {

// A longer unit, as UnitKey() spells it, is not stored.
inline constexpr std::size_t kUnitKeyBytesMax = 1024;

// Assignments to add to a unit's, or to replace them. With none, the unit is forgotten.
struct StickyChange {
  std::string unit;
  StickyDocument assignments;
};

// "attribute||value", as in GrowthBook.
std::string UnitKey(std::string_view attribute, std::string_view value);

// Adds or replaces each of `newer`, in one pass. Gives the change in DocumentBytes().
std::ptrdiff_t SetAssignments(StickyDocument& document, const StickyDocument& newer);
// `older`, with `newer` having the last word.
StickyDocument Overlay(StickyDocument older, const StickyDocument& newer);
// To its unit's document.
void ApplyChange(const StickyChange& change, StickyDocument& document);
// About the memory that its assignments take.
std::ptrdiff_t DocumentBytes(const StickyDocument& document);

void PutDocument(Buffer& out, const StickyDocument& document);
StickyDocument ReadDocument(ByteReader& in);

}  // namespace manx::experiments
