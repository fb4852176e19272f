#include "experiments/sticky/sticky_document.h"

#include <algorithm>
#include <utility>

namespace manx::experiments {
namespace {

using Pair = StickyDocument::value_type;

std::ptrdiff_t PairBytes(const Pair& pair) {
  return static_cast<std::ptrdiff_t>(sizeof pair + pair.first.size() + pair.second.size());
}

std::string_view KeyOf(const Pair& pair) { return pair.first; }

}  // namespace

std::string UnitKey(std::string_view attribute, std::string_view value) {
  std::string key;
  key.reserve(attribute.size() + 2 + value.size());
  key.append(attribute).append("||").append(value);
  return key;
}

const std::string* FindAssignment(const StickyDocument& document, std::string_view key) {
  const auto place = std::ranges::lower_bound(document, key, {}, KeyOf);
  return place != document.end() && place->first == key ? &place->second : nullptr;
}

std::ptrdiff_t SetAssignment(StickyDocument& document, std::string_view key, std::string_view variation) {
  const auto place = std::ranges::lower_bound(document, key, {}, KeyOf);
  if (place == document.end() || place->first != key) return PairBytes(*document.emplace(place, key, variation));
  const std::ptrdiff_t before = PairBytes(*place);
  place->second = variation;
  return PairBytes(*place) - before;
}

StickyDocument Overlay(StickyDocument older, const StickyDocument& newer) {
  for (const auto& [key, variation] : newer) SetAssignment(older, key, variation);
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
