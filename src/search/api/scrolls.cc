#include "search/api/scrolls.h"

#include <algorithm>
#include <utility>

#include "base/entropy.h"
#include "base/threads.h"
#include "search/fault.h"

namespace manx::search {
namespace {

constexpr auto kSweepInterval = std::chrono::seconds(1);

std::chrono::steady_clock::time_point Now() { return std::chrono::steady_clock::now(); }

}  // namespace

Scrolls::Scrolls(std::size_t count_max, Metrics& metrics)
    : count_max_(count_max), open_(metrics.GetGauge("manx_search_scrolls", "Scrolls that are open.")) {}

std::string Scrolls::NewId() { return RandomDigits(32); }

Status Scrolls::CheckRoom(std::size_t open, std::size_t own, std::size_t count_max, const Caller& caller) {
  if (open >= count_max) {
    return Refuse(kRejected, "{} scrolls are open (search.scrolls_max); clear those that are done", count_max);
  }
  if (caller.kind == Caller::Kind::kEndUser && own >= (count_max + 9) / 10) {
    return Refuse(kRejected, "this user has {} scrolls open; clear those that are done", own);
  }
  return {};
}

Status Scrolls::Add(std::shared_ptr<Scroll> scroll, Lifetime lifetime) {
  RemoveEntries([now = Now()](const Entry& entry) { return entry.end <= now; });
  const std::lock_guard lock(mutex_);
  const auto own = std::ranges::count_if(
      entries_, [&](const auto& entry) { return entry.second.scroll->caller.user == scroll->caller.user; });
  MANX_TRY(CheckRoom(entries_.size(), static_cast<std::size_t>(own), count_max_, scroll->caller));
  std::string id = scroll->id;
  entries_.emplace(std::move(id), Entry{std::move(scroll), Now() + lifetime});
  open_.Set(std::ssize(entries_));
  if (!expirer_.joinable()) expirer_ = std::jthread([this](const std::stop_token& stop) { Expire(stop); });
  wake_.notify_one();
  return {};
}

std::shared_ptr<Scroll> Scrolls::Find(std::string_view id) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  return found == entries_.end() || found->second.end <= Now() ? nullptr : found->second.scroll;
}

void Scrolls::Renew(std::string_view id, Lifetime lifetime) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  if (found != entries_.end()) found->second.end = Now() + lifetime;
}

std::size_t Scrolls::RemoveIf(const std::function<bool(const Scroll&)>& chosen) {
  return RemoveEntries([&](const Entry& entry) { return chosen(*entry.scroll); });
}

std::size_t Scrolls::RemoveEntries(const std::function<bool(const Entry&)>& chosen) {
  std::vector<std::shared_ptr<Scroll>> removed;  // They are destroyed after the lock is released.
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const auto& entry) {
    if (!chosen(entry.second)) return false;
    removed.push_back(entry.second.scroll);
    return true;
  });
  open_.Set(std::ssize(entries_));
  return removed.size();
}

void Scrolls::Expire(const std::stop_token& stop) {
  BecomeThread(ThreadKind::kBackground, "scrolls");
  while (!stop.stop_requested()) {
    {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, stop, [&] { return !entries_.empty(); });
      wake_.wait_for(lock, stop, kSweepInterval, [] { return false; });
    }
    RemoveEntries([now = Now()](const Entry& entry) { return entry.end <= now; });
  }
}

}  // namespace manx::search
