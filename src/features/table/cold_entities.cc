#include "features/table/cold_entities.h"

#include <utility>

namespace manx::features {

ColdEntities::ColdEntities(const storage::KeyValueStore& store, std::string prefix, const std::string& view,
                           Metrics& metrics)
    : store_(store), prefix_(std::move(prefix)), hits_(HitsOf(view, metrics)), misses_(MissesOf(view, metrics)) {}

Counter& ColdEntities::HitsOf(const std::string& view, Metrics& metrics) {
  return metrics.GetCounter("manx_view_cache_hits_total", "Keys that were read from memory.", {{"view", view}});
}

Counter& ColdEntities::MissesOf(const std::string& view, Metrics& metrics) {
  return metrics.GetCounter("manx_view_cache_misses_total", "Keys that were looked for on disk, or in the database.",
                            {{"view", view}});
}

Result<std::vector<EntityRef>> ColdEntities::Load(std::span<const std::string_view> keys) const {
  Buffer bytes;
  for (const std::string_view key : keys) {
    bytes.Append(prefix_);
    bytes.Append(key);
  }
  std::vector<std::string_view> stored_keys;
  stored_keys.reserve(keys.size());
  const char* next = bytes.data();
  for (const std::string_view key : keys) next = stored_keys.emplace_back(next, prefix_.size() + key.size()).end();

  std::vector<EntityRef> entities(keys.size());
  Status readable;
  MANX_TRY(store_.Get(stored_keys, [&](std::size_t i, std::string_view state) {
    if (auto entity = Entity::Load(keys[i], state)) {
      entities[i] = std::move(*entity);
    } else {
      readable = Failure(entity.error());
    }
  }));
  MANX_TRY(readable);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (entities[i].get() == nullptr) entities[i] = Entity::Absent(keys[i]);
  }
  return entities;
}

void ColdEntities::Offer(std::uint64_t generation, std::span<const EntityRef> entities) {
  const std::lock_guard lock(mutex_);
  if (generation != generation_) return;
  for (const EntityRef& entity : entities) {
    if (offered_bytes_ >= kOfferedBytesMax) return;
    offered_bytes_ += offers_.emplace_back(entity)->bytes();
  }
}

std::vector<EntityRef> ColdEntities::TakeOffers() {
  const std::lock_guard lock(mutex_);
  offered_bytes_ = 0;
  return std::exchange(offers_, {});
}

void ColdEntities::EndGeneration() {
  ++generation_;
  TakeOffers();
}

void ColdEntities::CountReads(std::size_t hits, std::size_t misses) {
  hits_.Add(hits);
  if (misses > 0) misses_.Add(misses);
}

}  // namespace manx::features
