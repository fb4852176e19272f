#include "access/user_cache.h"

#include <algorithm>
#include <utility>

#include "base/hash.h"

namespace manx::access {
namespace {

// What the lists and tables spend on each.
constexpr std::size_t kEntryBytes = 64;
constexpr std::size_t kSetBytes = 128;

std::size_t CachedBytes(const Bitmap& containers) { return kSetBytes + containers.words().size_bytes(); }

}  // namespace

UserCache::UserCache(std::size_t bytes_max, Metrics& metrics)
    : bytes_max_(bytes_max),
      hits_(metrics.GetCounter("manx_access_cache_hits_total", "Users whose containers were in the cache.")),
      misses_(metrics.GetCounter("manx_access_cache_misses_total", "Users whose containers were worked out.")),
      invalidations_(metrics.GetCounter("manx_access_cache_invalidations_total", "Cached users that a change hit.")),
      evictions_(metrics.GetCounter("manx_access_cache_evictions_total", "Users dropped to make room.")),
      users_gauge_(metrics.GetGauge("manx_access_cache_users", "Users in the cache.")),
      bytes_gauge_(metrics.GetGauge("manx_access_cache_bytes", "What counts towards access.cache_bytes_max.")) {}

std::shared_ptr<const Bitmap> UserCache::Find(Number user) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_user_.find(user);
  if (found == by_user_.end() || !found->second->valid) return nullptr;
  hits_.Add();
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->set->containers;
}

std::shared_ptr<const Bitmap> UserCache::Keep(Number user, Bitmap containers) {
  const auto words = containers.words();
  const std::uint64_t hash =
      HashBytes({reinterpret_cast<const char*>(words.data()), words.size_bytes()}, ProcessSeed());
  const std::scoped_lock lock(mutex_);
  misses_.Add();
  const auto [first, last] = sets_.equal_range(hash);
  auto found = std::find_if(first, last, [&](const auto& each) { return *each.second.containers == containers; });
  if (found == last) {
    bytes_ += CachedBytes(containers);
    found = sets_.emplace(hash, Set{std::make_shared<const Bitmap>(std::move(containers)), hash});
  }
  Set& set = found->second;
  ++set.users;
  if (const auto old = by_user_.find(user); old != by_user_.end()) Drop(old->second);
  entries_.push_front({user, true, &set});
  by_user_.emplace(user, entries_.begin());
  bytes_ += kEntryBytes;
  while (bytes_ > bytes_max_ && entries_.size() > 1) {
    Drop(std::prev(entries_.end()));
    evictions_.Add();
  }
  users_gauge_.Set(std::ssize(entries_));
  bytes_gauge_.Set(static_cast<std::int64_t>(bytes_));
  return set.containers;
}

void UserCache::Drop(Entries::iterator entry) {
  if (Set& set = *entry->set; --set.users == 0) {
    bytes_ -= CachedBytes(*set.containers);
    const auto [first, last] = sets_.equal_range(set.hash);
    sets_.erase(std::find_if(first, last, [&](const auto& each) { return &each.second == &set; }));
  }
  bytes_ -= kEntryBytes;
  by_user_.erase(entry->user);
  entries_.erase(entry);
}

void UserCache::Invalidate(const NumberSet& subjects) {
  const bool all = subjects.contains(Graph::kEveryoneNumber);
  const auto invalidate = [this](Entry& entry) {
    if (std::exchange(entry.valid, false)) invalidations_.Add();
  };
  const std::scoped_lock lock(mutex_);
  if (all || entries_.size() < subjects.size()) {
    for (Entry& entry : entries_) {
      if (all || subjects.contains(entry.user)) invalidate(entry);
    }
    return;
  }
  for (const Number subject : subjects) {
    if (const auto found = by_user_.find(subject); found != by_user_.end()) invalidate(*found->second);
  }
}

}  // namespace manx::access
