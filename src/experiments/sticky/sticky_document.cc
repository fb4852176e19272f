#include "experiments/sticky/sticky_document.h"

#include <algorithm>
#include <utility>

namespace manx::experiments {
namespace {

using Pair = StickyDocument::value_type;

std::ptrdiff_t PairBytes(const Pair& pair) {
  return static_cast<std::ptrdiff_t>(sizeof pair + pair.first.size() + pair.second.size());
}

// For what was read from a disk, whose order is not taken on trust.
void SetAssignment(StickyDocument& document, std::string_view key, std::string_view variation) {
  const auto place = std::ranges::lower_bound(document, key, {}, &Pair::first);
  if (place != document.end() && place->first == key) {
    place->second = variation;
  } else {
    document.emplace(place, key, variation);
  }
}

}  // namespace

std::string UnitKey(std::string_view attribute, std::string_view value) {
  std::string key;
  key.reserve(attribute.size() + 2 + value.size());
  key.append(attribute).append("||").append(value);
  return key;
}

std::ptrdiff_t SetAssignments(StickyDocument& document, const StickyDocument& newer) {
  const std::ptrdiff_t known = std::ssize(document);
  std::ptrdiff_t bytes = 0;
  for (const Pair& pair : newer) {
    const auto end = document.begin() + known;
    const auto place = std::ranges::lower_bound(document.begin(), end, pair.first, {}, &Pair::first);
    bytes += PairBytes(pair);
    if (place != end && place->first == pair.first) {
      bytes -= PairBytes(*place);
      place->second = pair.second;
    } else {
      document.push_back(pair);
    }
  }
  std::ranges::inplace_merge(document, document.begin() + known);
  return bytes;
}

StickyDocument Overlay(StickyDocument older, const StickyDocument& newer) {
  SetAssignments(older, newer);
  return older;
}

void ApplyChange(const StickyChange& change, StickyDocument& document) {
  document = change.assignments.empty() ? StickyDocument() : Overlay(std::move(document), change.assignments);
}

std::ptrdiff_t DocumentBytes(const StickyDocument& document) {
  std::ptrdiff_t bytes = 0;
  for (const Pair& pair : document) bytes += PairBytes(pair);
  return bytes;
}

void PutDocument(Buffer& out, const StickyDocument& document) {
  PutVarint(out, document.size());
  for (const auto& [key, variation] : document) {
    PutText(out, key);
    PutText(out, variation);
  }
}

StickyDocument ReadDocument(ByteReader& in) {
  StickyDocument document;
  for (std::uint64_t left = in.Varint(); left > 0 && in.ok(); --left) {
    const std::string_view key = in.Text();
    SetAssignment(document, key, in.Text());
  }
  return document;
}

}  // namespace manx::experiments
