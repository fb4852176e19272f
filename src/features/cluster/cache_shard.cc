#include "features/cluster/cache_shard.h"

#include <algorithm>
#include <array>
#include <utility>

namespace manx::features {
namespace {

constexpr std::uint8_t kUsesMax = 15;
constexpr std::size_t kBytesPerCounter = 16;
constexpr std::size_t kCountersMax = std::size_t{4} << 20;
constexpr std::size_t kVictimSamples = 16;
constexpr std::size_t kMissesPerEntry = 8;
constexpr std::size_t kMissesMin = 64;

// With the index's node, and the allocator's rounding.
std::size_t FootprintOf(const CacheShard::Entry& entry) {
  constexpr std::size_t kOverhead = 192;
  const std::size_t content = entry.row->entity->bytes() + entry.row->lanes.size() * sizeof(float);
  return kOverhead + content + content / 8;
}

}  // namespace

void CacheShard::SetBudget(std::size_t bytes) {
  const std::size_t counters = std::clamp<std::size_t>(bytes / kBytesPerCounter, 1, kCountersMax);
  if (counters != counters_.size()) counters_.assign(counters, 0);
  bytes_max_ = bytes - std::min(bytes, counters);
  while (bytes_ > bytes_max_) Evict(PickVictim());
}

CacheShard::Entry* CacheShard::Find(std::uint64_t name) {
  const auto found = places_.find(name);
  return found == places_.end() ? nullptr : &entries_[found->second];
}

CacheShard::Entry* CacheShard::Use(std::uint64_t name) {
  Entry* entry = Find(name);
  if (entry != nullptr && entry->uses < kUsesMax) ++entry->uses;
  return entry;
}

std::array<std::uint8_t*, 3> CacheShard::CountersOf(std::uint64_t name) {
  SplitMix places(name);
  std::array<std::uint8_t*, 3> counters{};
  for (std::uint8_t*& counter : counters) counter = &counters_[places.Next() % counters_.size()];
  return counters;
}

std::uint8_t CacheShard::CountOf(std::uint64_t name) {
  return *std::ranges::min(CountersOf(name), {}, [](const std::uint8_t* counter) { return *counter; });
}

void CacheShard::Raise(std::uint64_t name, std::uint8_t count) {
  for (std::uint8_t* counter : CountersOf(name)) *counter = std::max(*counter, std::min(count, kUsesMax));
}

void CacheShard::CountMiss(std::uint64_t name) {
  Raise(name, static_cast<std::uint8_t>(CountOf(name) + 1));
  if (++misses_ < std::min(kMissesPerEntry * entries_.size(), counters_.size() / 2) + kMissesMin) return;
  misses_ = 0;
  for (std::uint8_t& counter : counters_) counter /= 2;
  for (Entry& entry : entries_) entry.uses /= 2;
}

std::size_t CacheShard::PickVictim() {
  std::size_t victim = random_.Next() % entries_.size();
  for (std::size_t sample = 1; sample < kVictimSamples; ++sample) {
    const std::size_t other = random_.Next() % entries_.size();
    if (entries_[other].uses < entries_[victim].uses) victim = other;
  }
  return victim;
}

void CacheShard::Evict(std::size_t place) {
  Raise(entries_[place].name, entries_[place].uses);
  bytes_ -= FootprintOf(entries_[place]);
  places_[entries_.back().name] = place;
  places_.erase(entries_[place].name);
  std::swap(entries_[place], entries_.back());
  entries_.pop_back();
}

void CacheShard::Put(Entry entry) {
  if (const auto old = places_.find(entry.name); old != places_.end()) Evict(old->second);
  entry.uses = CountOf(entry.name);
  const std::size_t bytes = FootprintOf(entry);
  if (bytes > bytes_max_) return;
  while (bytes_ + bytes > bytes_max_) {
    const std::size_t victim = PickVictim();
    if (entries_[victim].uses > entry.uses) return;
    Evict(victim);
  }
  bytes_ += bytes;
  places_[entry.name] = entries_.size();
  entries_.push_back(std::move(entry));
}

}  // namespace manx::features
