// The scrolls that are open. Safe to call from any thread, but not for an event loop: closing one may unmap files.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/metrics.h"
#include "search/dsl/search_parser.h"
#include "search/index/index.h"

namespace manx::search {

// It keeps snapshots and no views, so each page asks anew what its caller may see. Its position is the set of hits
// that it has listed, since a change of permissions also changes a user's scores.
struct Scroll {
  std::string id;
  Caller caller;
  std::string key;   // The name of the key that opened it.
  std::string text;  // The start of its body, for the slow log.
  std::vector<std::weak_ptr<const Index>> indexes;
  std::vector<std::shared_ptr<const Snapshot>> snapshots;
  SearchPlan plan;
  std::optional<std::uint64_t> total;  // Unless permissions can change it.

  std::mutex mutex;                         // Held while a page is made.
  std::vector<std::vector<Bitmap>> listed;  // By index and segment.
  std::chrono::milliseconds lifetime{};     // As it was last asked for.
};

class Scrolls {
 public:
  using Lifetime = std::chrono::milliseconds;

  // A user with a JWT may have a tenth of `count_max`.
  Scrolls(std::size_t count_max, Metrics& metrics);

  // Nobody can guess it.
  static std::string NewId();

  // Fails with kRejected when too many are open. `own` of them are those of the user who asks.
  static Status CheckRoom(std::size_t open, std::size_t own, std::size_t count_max, const Caller& caller);
  // Fails as that does.
  Status Add(std::shared_ptr<Scroll> scroll, Lifetime lifetime);
  // Null when it has expired or was cleared.
  [[nodiscard]] std::shared_ptr<Scroll> Find(std::string_view id) const;
  void Renew(std::string_view id, Lifetime lifetime);
  // Returns how many. `chosen` must not call this object.
  std::size_t RemoveIf(const std::function<bool(const Scroll&)>& chosen);

 private:
  using Instant = std::chrono::steady_clock::time_point;

  struct Entry {
    std::shared_ptr<Scroll> scroll;
    Instant end;
  };

  std::size_t RemoveEntries(const std::function<bool(const Entry&)>& chosen);
  void Expire(const std::stop_token& stop);

  const std::size_t count_max_;
  Gauge& open_;
  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  std::map<std::string, Entry, std::less<>> entries_;
  std::jthread expirer_;  // Starts with the first scroll.
};

}  // namespace manx::search
