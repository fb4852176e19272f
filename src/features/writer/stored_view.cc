#include "features/writer/stored_view.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/bytes.h"
#include "features/tiles/reshape.h"

namespace manx::features {
namespace {

constexpr std::size_t kEntitiesPerClaim = 256;

// Most keys differ within these bytes, so sorting seldom visits an entity.
struct SortKey {
  __uint128_t start;
  EntityRef entity;

  explicit SortKey(EntityRef of) : entity(std::move(of)) {
    std::array<char, sizeof start> bytes{};
    entity->key().copy(bytes.data(), bytes.size());
    std::ranges::reverse(bytes);
    start = LoadBytes<__uint128_t>(bytes.data());
  }
  bool operator<(const SortKey& other) const {
    return start != other.start ? start < other.start : entity->key() < other.entity->key();
  }
};

Status SaveEntities(storage::KeyValueStore& store, std::string_view prefix, const Progress& progress,
                    std::vector<EntityRef> entities) {
  std::vector<SortKey> sorted;
  sorted.reserve(entities.size());
  for (std::size_t i = 0; i < entities.size(); ++i) {
    if (i + 16 < entities.size()) __builtin_prefetch(entities[i + 16].get());
    if (i + 8 < entities.size()) __builtin_prefetch(entities[i + 8]->key().data());
    sorted.emplace_back(std::move(entities[i]));
  }
  std::sort(sorted.begin(), sorted.end());

  MANX_ASSIGN(const auto batch, store.NewBatch());
  MANX_TRY(batch->Put(prefix, EncodeProgress(progress)));
  Buffer key(prefix);
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    if (i + 2 < sorted.size()) sorted[i + 2].entity->Prefetch();
    const EntityRef entity = std::move(sorted[i].entity);
    key.Truncate(prefix.size());
    key.Append(entity->key());
    MANX_TRY(entity->is_absent() ? batch->Delete(key.view()) : batch->Put(key.view(), entity->state()));
  }
  return batch->Commit();
}

}  // namespace

StoredView::StoredView(Shared& shared, std::shared_ptr<const Plan> plan, std::vector<Field> fields, std::string prefix,
                       const Progress& progress)
    : shared_(shared),
      fields_(std::move(fields)),
      writer_([&] {
        auto cold = std::make_unique<ColdEntities>(*shared.store, std::move(prefix), plan->view.name, shared.metrics);
        return std::make_shared<Table>(std::move(plan), std::move(cold));
      }()),
      progress_(progress),
      share_(shared.budget),
      bytes_max_(share_.Claim(0, 0)),
      entities_(
          shared.metrics.GetGauge("manx_view_entities", "Entities in memory.", {{"view", this->plan().view.name}})),
      bytes_(shared.metrics.GetGauge("manx_view_bytes", "Memory for tiles, ready rows and their index.",
                                     {{"view", this->plan().view.name}})) {}

Status StoredView::Load(const std::stop_token& stop) {
  const Horizon horizon(plan(), shared_.clock.Now());
  return shared_.store->Scan(prefix(), [&](std::string_view key, std::string_view state) -> Result<bool> {
    if (key.size() == prefix().size()) return true;
    if (table()->size() % kEntitiesPerClaim == 0) {
      if (stop.stop_requested()) return Fail(ErrorCode::kUnavailable, "stopped");
      table()->Collect();
      bytes_max_ = share_.Claim(table()->bytes(), table()->spare_bytes());
    }
    if (table()->bytes() >= bytes_max_) {
      table()->BecomePartial();
      return false;
    }
    MANX_ASSIGN(EntityRef entity, Entity::Load(key.substr(prefix().size()), state));
    writer_.Restore(std::move(entity), horizon);
    return true;
  });
}

void StoredView::SetServing(bool is_serving) {
  if (is_serving_) {
    entities_.Set(0);
    bytes_.Set(0);
  }
  is_serving_ = is_serving;
  KeepBudget();
}

void StoredView::Apply(const events::Batch& batch, EventCells* cells) {
  progress_.folded = shared_.clock.Now();
  writer_.Apply(batch, progress_.folded, cells);
  ++progress_.position;
  for (const Time time : batch.times) progress_.newest = std::max(progress_.newest, time);
  if (is_serving_) entities_.Set(static_cast<std::int64_t>(table()->size()));
}

Result<std::vector<std::string>> StoredView::FindErased(const Erasure& erasure) const {
  const ErasedKeys erased(erasure, plan().view.key);
  std::vector<std::string> keys;
  if (erased.empty()) return keys;
  if (erased.is_exact()) {
    for (const std::string& key : erased.starts()) {
      if (table()->is_partial() || writer_.Find(key) != nullptr) keys.push_back(key);
    }
    return keys;
  }
  for (const KeyIndex::Entry& entry : table()->index().entries()) {
    const Entity* entity = table()->rows().Header(entry.state.load().row()).entity.get();
    if (entity != nullptr && erased.Matches(entity->key())) keys.emplace_back(entity->key());
  }
  if (!table()->is_partial()) return keys;
  for (const std::string& start : erased.starts()) {
    MANX_TRY(shared_.store->Scan(prefix() + start, [&](std::string_view key, std::string_view) -> Result<bool> {
      key.remove_prefix(prefix().size());
      if (!key.empty() && erased.Matches(key) && writer_.Find(key) == nullptr) keys.emplace_back(key);
      return true;
    }));
  }
  return keys;
}

void StoredView::Erase(const Erasure& erasure, std::span<const std::string> keys) {
  const Horizon horizon(plan(), shared_.clock.Now());
  for (const std::string& key : keys) writer_.Replace(Entity::Absent(key), horizon);
  progress_.erasures = erasure.number + 1;
}

Status StoredView::Trim(std::span<const std::string> keys, Time now, Time forgotten_before) {
  const Horizon horizon(plan(), shared_.clock.Now());
  MANX_TRY(writer_.Load(std::vector<std::string_view>(keys.begin(), keys.end()), horizon.now()));
  const Horizon trusted(plan(), now);
  for (const std::string& key : keys) {
    const Entity* entity = writer_.Find(key);
    if (entity == nullptr) continue;
    EntityRef trimmed = features::Trim(plan(), *entity, trusted, forgotten_before);
    if (trimmed.get() != nullptr) writer_.Replace(std::move(trimmed), horizon);
  }
  progress_.folded = std::max(progress_.folded, now);
  return {};
}

void StoredView::KeepBudget() {
  bytes_max_ = share_.Claim(table()->bytes(), table()->spare_bytes());
  writer_.Evict(bytes_max_);
  if (!is_serving_) return;
  entities_.Set(static_cast<std::int64_t>(table()->size()));
  bytes_.Set(static_cast<std::int64_t>(table()->bytes() + table()->spare_bytes()));
}

RowKeeper::Backlog StoredView::Tend() {
  const Time now = shared_.clock.Now();
  std::vector<EntityRef> offers = table()->cold().TakeOffers();
  if (!offers.empty()) {
    const Horizon horizon(plan(), now);
    // With the budget lifted, nothing would ever evict a key that was read in vain.
    const bool has_budget = bytes_max_ < std::numeric_limits<std::size_t>::max();
    for (EntityRef& entity : offers) {
      if (has_budget || !entity->is_absent()) writer_.Restore(std::move(entity), horizon);
    }
  }
  KeepBudget();
  // Where readers have just missed, more will.
  return std::max(writer_.Sweep(now), offers.empty() ? RowKeeper::Backlog::kNone : RowKeeper::Backlog::kCanWait);
}

StoredView::Pressure StoredView::pressure() const {
  const std::size_t bytes = table()->bytes();
  if (changed_count() == 0) return Pressure::kNone;
  if (bytes > bytes_max_) return Pressure::kMustSave;
  return changed_count() * (bytes / table()->size()) > bytes_max_ / 3 ? Pressure::kShouldSave : Pressure::kNone;
}

std::function<Status()> StoredView::BeginSave() {
  return [this, progress = progress_, entities = writer_.BeginSave()]() mutable {
    return SaveEntities(*shared_.store, prefix(), progress, std::move(entities));
  };
}

void StoredView::EndSave(bool saved) {
  writer_.EndSave(saved);
  KeepBudget();
}

}  // namespace manx::features
