#include "experiments/sticky/sticky_cache.h"

#include <algorithm>
#include <utility>

#include "base/hash.h"

namespace manx::experiments {
namespace {

// The nodes of the list and of the index, and the document's own head.
constexpr std::ptrdiff_t kEntryBytes = 240;

}  // namespace

std::size_t StickyCache::UnitHash::operator()(std::string_view unit) const { return HashBytes(unit, ProcessSeed()); }

StickyCache::Shard& StickyCache::ShardOf(std::string_view unit) { return shards_[(UnitHash()(unit) >> 32) % kShards]; }

StickyCache::DocumentPtr StickyCache::Lend(Entry& entry) {
  entry.lent = true;
  return entry.document;
}

bool StickyCache::Preload(std::string_view unit, StickyDocument stored) {
  Shard& shard = ShardOf(unit);
  Replace(shard, *Enter(shard, unit), std::move(stored));
  Evict(shard);
  if (shard.has_all) return true;
  for (Shard& each : shards_) each.has_all = false;
  return false;
}

void StickyCache::BeginLoad() {
  for (Shard& shard : shards_) {
    const std::lock_guard lock(shard.mutex);
    while (!shard.saved.empty()) Remove(shard, shard.saved.begin());
    for (Entry& entry : shard.unsaved) {
      Replace(shard, entry, UnloggedOf(entry));
      entry.partial = true;
    }
    ++shard.generation;
    shard.has_all = false;
    shard.has_evicted = false;
  }
}

bool StickyCache::Load(std::string_view unit, StickyDocument stored) {
  Shard& shard = ShardOf(unit);
  const std::lock_guard lock(shard.mutex);
  Complete(shard, *Enter(shard, unit), std::move(stored));
  Evict(shard);
  return !shard.has_evicted;
}

void StickyCache::EndLoad() {
  for (Shard& shard : shards_) {
    const std::lock_guard lock(shard.mutex);
    if (shard.has_evicted) continue;
    shard.has_all = true;
    for (Entry& entry : shard.unsaved) entry.partial = false;
  }
}

StickyCache::Found StickyCache::Find(std::string_view unit) {
  Shard& shard = ShardOf(unit);
  const std::lock_guard lock(shard.mutex);
  const auto found = shard.index.find(unit);
  if (found == shard.index.end() && shard.has_all) return {.document = DocumentPtr()};
  if (found == shard.index.end()) return {.generation = shard.generation};
  if (found->second->partial) return {.generation = shard.generation, .part = Lend(*found->second)};
  if (found->second->version == 0) shard.saved.splice(shard.saved.end(), shard.saved, found->second);
  return {.document = Lend(*found->second)};
}

std::optional<StickyCache::DocumentPtr> StickyCache::Fill(std::string_view unit, StickyDocument stored,
                                                          std::uint64_t generation) {
  Shard& shard = ShardOf(unit);
  const std::lock_guard lock(shard.mutex);
  if (generation != shard.generation) return std::nullopt;
  Entry& entry = *Enter(shard, unit);
  Complete(shard, entry, std::move(stored));
  DocumentPtr document = Lend(entry);
  Evict(shard);
  return document;
}

bool StickyCache::Assign(std::string_view unit, const StickyDocument& assignments) {
  if (unsaved_bytes_ >= bytes_max_) return false;
  Shard& shard = ShardOf(unit);
  const std::lock_guard lock(shard.mutex);
  const auto entry = Change(shard, unit);
  Set(shard, *entry, assignments);
  std::vector<std::string>& keys = entry->unlogged;
  const std::ptrdiff_t known = std::ssize(keys);
  if (known == 0) shard.unlogged.push_back(entry);
  for (const auto& [key, variation] : assignments) {
    if (!std::binary_search(keys.begin(), keys.begin() + known, key)) keys.push_back(key);
  }
  std::ranges::inplace_merge(keys, keys.begin() + known);
  Evict(shard);
  return true;
}

void StickyCache::Apply(const StickyChange& change) {
  Shard& shard = ShardOf(change.unit);
  const std::lock_guard lock(shard.mutex);
  Apply(shard, *Change(shard, change.unit), change);
  Evict(shard);
}

void StickyCache::Update(const StickyChange& change) {
  Shard& shard = ShardOf(change.unit);
  const std::lock_guard lock(shard.mutex);
  ++shard.generation;
  if (!shard.has_all && !shard.index.contains(change.unit)) return;
  Apply(shard, *Enter(shard, change.unit), change);
  Evict(shard);
}

std::vector<StickyChange> StickyCache::TakeUnlogged() {
  std::vector<StickyChange> changes;
  for (Shard& shard : shards_) {
    const std::lock_guard lock(shard.mutex);
    for (const Place entry : std::exchange(shard.unlogged, {})) {
      StickyDocument assignments = UnloggedOf(*entry);
      entry->unlogged = std::vector<std::string>();
      if (!assignments.empty()) changes.push_back({entry->unit, std::move(assignments)});
    }
  }
  return changes;
}

std::vector<StickyCache::Unsaved> StickyCache::ListUnsaved() {
  std::vector<Unsaved> all;
  // Growing under a lock would hold up decisions.
  all.reserve(static_cast<std::size_t>(unsaved_bytes_ / kEntryBytes));
  for (Shard& shard : shards_) {
    const std::lock_guard lock(shard.mutex);
    for (Entry& entry : shard.unsaved) all.push_back({entry.unit, Lend(entry), entry.partial, entry.version});
  }
  std::ranges::sort(all, {}, &Unsaved::unit);
  return all;
}

void StickyCache::MarkSaved(const Unsaved& saved) {
  Shard& shard = ShardOf(saved.unit);
  const std::lock_guard lock(shard.mutex);
  const auto entry = shard.index.at(saved.unit);
  if (entry->version != saved.version || !entry->unlogged.empty()) return;
  ++shard.generation;
  entry->version = 0;
  unsaved_bytes_ -= entry->bytes;
  shard.saved.splice(shard.saved.end(), shard.unsaved, entry);
  if (entry->partial) Remove(shard, entry);
  Evict(shard);
}

std::size_t StickyCache::bytes() const {
  std::ptrdiff_t sum = 0;
  for (const Shard& shard : shards_) {
    const std::lock_guard lock(shard.mutex);
    sum += shard.bytes;
  }
  return static_cast<std::size_t>(sum);
}

StickyCache::Place StickyCache::Enter(Shard& shard, std::string_view unit) {
  if (const auto found = shard.index.find(unit); found != shard.index.end()) return found->second;
  const auto entry = shard.saved.insert(shard.saved.end(), {.unit = std::string(unit), .partial = !shard.has_all});
  shard.index.emplace(entry->unit, entry);
  Grow(shard, *entry, kEntryBytes + std::ssize(unit));
  return entry;
}

StickyDocument StickyCache::UnloggedOf(const Entry& entry) {
  StickyDocument assignments;
  for (const std::string& key : entry.unlogged) {
    const std::string* variation = entry.document ? FindAssignment(*entry.document, key) : nullptr;
    if (variation != nullptr) assignments.emplace_back(key, *variation);
  }
  return assignments;
}

void StickyCache::Complete(Shard& shard, Entry& entry, StickyDocument stored) {
  if (!entry.partial) return;
  Replace(shard, entry, entry.document ? Overlay(std::move(stored), *entry.document) : std::move(stored));
}

void StickyCache::Apply(Shard& shard, Entry& entry, const StickyChange& change) {
  if (change.assignments.empty()) return Replace(shard, entry, {});
  Set(shard, entry, change.assignments);
}

StickyCache::Place StickyCache::Change(Shard& shard, std::string_view unit) {
  const auto entry = Enter(shard, unit);
  if (entry->version++ == 0) {
    shard.unsaved.splice(shard.unsaved.end(), shard.saved, entry);
    unsaved_bytes_ += entry->bytes;
  }
  return entry;
}

void StickyCache::Replace(Shard& shard, Entry& entry, StickyDocument document) {
  Grow(shard, entry, DocumentBytes(document) - (entry.document ? DocumentBytes(*entry.document) : 0));
  entry.document = document.empty() ? nullptr : std::make_shared<StickyDocument>(std::move(document));
  entry.partial = false;
  entry.lent = false;
}

void StickyCache::Set(Shard& shard, Entry& entry, const StickyDocument& assignments) {
  if (!entry.document || entry.lent) {
    entry.document = std::make_shared<StickyDocument>(entry.document ? *entry.document : StickyDocument());
    entry.lent = false;
  }
  Grow(shard, entry, SetAssignments(*entry.document, assignments));
}

void StickyCache::Grow(Shard& shard, Entry& entry, std::ptrdiff_t bytes) {
  entry.bytes += bytes;
  shard.bytes += bytes;
  if (entry.version != 0) unsaved_bytes_ += bytes;
}

void StickyCache::Remove(Shard& shard, Place saved) {
  if (saved->document) {
    shard.has_all = false;
    shard.has_evicted = true;
  }
  shard.bytes -= saved->bytes;
  shard.index.erase(saved->unit);
  shard.saved.erase(saved);
}

void StickyCache::Evict(Shard& shard) const {
  const std::ptrdiff_t share = bytes_max_ / std::ssize(shards_);
  while (shard.bytes > share && !shard.saved.empty()) Remove(shard, shard.saved.begin());
}

}  // namespace manx::experiments
