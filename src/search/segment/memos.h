#pragma once

#include <atomic>
#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace manx::search {

class SegmentField;

// Tables that readers work out from a segment once, and that go with it. Nothing is evicted, so keys must come from the
// configuration and never from a request. Safe to call from any thread.
class Memos {
 public:
  struct Key {
    enum class Kind : std::uint8_t { kOrder, kTexts, kInts };

    Kind kind;  // Each stands for one type of table.
    const SegmentField* field;
    std::uint8_t options = 0;
    std::int64_t detail = 0;

    auto operator<=>(const Key&) const = default;
  };

  // Null when the table is not there yet, unless `may_make`: then it calls `make`, or waits for the thread that does.
  template <typename T, typename Make>
  const T* Get(const Key& key, bool may_make, const Make& make) const {
    Entry& entry = EntryOf(key);
    if (entry.table == nullptr && may_make) {
      std::call_once(entry.making, [&] {
        entry.owned = std::make_shared<const T>(make());
        entry.table = entry.owned.get();
      });
    }
    return static_cast<const T*>(entry.table.load());
  }

 private:
  struct Entry {
    std::once_flag making;
    std::shared_ptr<const void> owned;
    std::atomic<const void*> table = nullptr;
  };

  Entry& EntryOf(const Key& key) const {
    const std::lock_guard lock(mutex_);
    return entries_[key];
  }

  mutable std::mutex mutex_;
  mutable std::map<Key, Entry> entries_;
};

}  // namespace manx::search
