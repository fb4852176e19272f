#include "search/opensearch/container_lists.h"

#include <algorithm>
#include <span>

#include "base/json_writer.h"

namespace manx::search::opensearch {
namespace {

constexpr std::size_t kEntryBytes = 256;

ContainerLists::Lists Render(const Bitmap& containers, const Permissions& permissions) {
  std::vector<std::string_view> names;
  containers.ForEach([&](std::uint32_t number) { names.push_back(permissions.NameOf(number)); });
  // OpenSearch sorts them for each search. Every node thus also sends the same filter, which it can then cache.
  std::ranges::sort(names);
  ContainerLists::Lists lists;
  for (std::span<const std::string_view> rest = names; !rest.empty();) {
    const std::size_t count = std::min(rest.size(), kListedMax);
    JsonWriter(lists.emplace_back()).Strings(rest.first(count));
    rest = rest.subspan(count);
  }
  return lists;
}

}  // namespace

std::shared_ptr<const ContainerLists::Lists> ContainerLists::Of(const std::shared_ptr<const Bitmap>& containers,
                                                                const Permissions& permissions) {
  std::unique_lock lock(mutex_);
  if (const auto known = places_.find(containers.get()); known != places_.end()) {
    entries_.splice(entries_.begin(), entries_, known->second);
    return known->second->lists;
  }
  lock.unlock();
  auto lists = std::make_shared<const Lists>(Render(*containers, permissions));
  std::size_t bytes = kEntryBytes + containers->words().size_bytes();
  for (const Buffer& list : *lists) bytes += list.capacity();
  lock.lock();
  if (bytes > bytes_max_ || places_.contains(containers.get())) return lists;
  entries_.push_front({containers, lists, bytes});
  places_.emplace(containers.get(), entries_.begin());
  for (bytes_ += bytes; bytes_ > bytes_max_; entries_.pop_back()) {
    bytes_ -= entries_.back().bytes;
    places_.erase(entries_.back().containers.get());
  }
  return lists;
}

}  // namespace manx::search::opensearch
