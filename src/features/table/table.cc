#include "features/table/table.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/epoch.h"
#include "features/tiles/evaluator.h"

namespace manx::features {
namespace {

constexpr std::size_t kFirstCapacity = 64;
constexpr std::size_t kSampleKeys = 512;
constexpr std::size_t kStringKeyBytes = 37;  // A UUID and its length.

std::size_t UsualKeyBytes(std::span<const Field> key) {
  if (IsOneInt(key)) return 0;
  std::size_t bytes = 0;
  for (const Field& part : key) bytes += part.type == ValueType::kInt ? sizeof(std::int64_t) : kStringKeyBytes;
  return bytes;
}

}  // namespace

Table::Table(std::shared_ptr<const Plan> plan, std::unique_ptr<ColdEntities> cold)
    : plan_(std::move(plan)),
      cold_(std::move(cold)),
      key_is_one_int_(IsOneInt(plan_->view.key)),
      owned_index_(std::make_unique<KeyIndex>(kFirstCapacity, std::nullopt)),
      index_(owned_index_.get()),
      rows_(plan_->lane_count, UsualKeyBytes(plan_->view.key)) {
  Evaluator::ForRows(*plan_).FillRow(nullptr, Horizon(*plan_, Time()), rows_.Lanes(rows_.Add({})));
}

Table::~Table() = default;

// The start of a run of `capacity` ints that holds most keys, if there is one. The index's order is a random one.
std::optional<std::uint64_t> Table::FirstSerial(std::size_t capacity) const {
  if (!key_is_one_int_ || is_partial_ || size_ == 0) return std::nullopt;
  std::vector<std::uint64_t> sample;
  for (const KeyIndex::Entry& entry : owned_index_->entries()) {
    if (entry.state.load().has_row()) sample.push_back(entry.word);
    if (sample.size() == kSampleKeys) break;
  }
  std::ranges::sort(sample);
  const std::uint64_t first = sample[sample.size() / 2] - capacity / 2;
  const auto covered = std::ranges::count_if(sample, [&](std::uint64_t word) { return word - first < capacity; });
  if (4 * covered < 3 * std::ssize(sample)) return std::nullopt;
  return first;
}

void Table::Reserve(std::size_t count) {
  if (2 * (entries_taken_ + count) > owned_index_->entries().size()) Reindex(count);
}

void Table::Shrink() {
  if (owned_index_->entries().size() > 8 * (size_ + kFirstCapacity)) Reindex(kFirstCapacity);
}

void Table::Reindex(std::size_t count) {
  // An index whose keys come and go gets room for that, or it would be replaced again at once.
  const std::size_t capacity =
      std::bit_ceil((entries_taken_ > size_ ? 3 : 2) * (size_ + count) + KeyIndex::kLineEntries);
  auto fresh = std::make_unique<KeyIndex>(capacity, FirstSerial(capacity));
  for (const KeyIndex::Entry& entry : owned_index_->entries()) {
    const RowState state = entry.state.load(std::memory_order_relaxed);
    if (!state.has_row()) continue;
    fresh->Set(*fresh->Find(fresh->Home(entry.word), entry.word, [](RowState) { return false; }).entry, entry.word,
               state);
  }
  entries_taken_ = size_;
  ++index_number_;
  index_ = fresh.get();
  retiring_.indexes.push_back(std::exchange(owned_index_, std::move(fresh)));
}

RowId Table::AddRow(EntityRef entity) { return rows_.Add(std::move(entity)); }

void Table::Retire(RowState state, RowId kept) {
  const RowHeader& old = rows_.Header(state.row());
  const RowState next = old.next.load(std::memory_order_relaxed);
  if (!next.empty() && next.row() != kept) retiring_.rows.push_back(next.row());
  retiring_.rows.push_back(state.row());
  entity_bytes_ -= old.entity->bytes();
  --size_;
}

void Table::Publish(KeyIndex::Found found, std::uint64_t word, RowState state) {
  if (found.state.empty()) ++entries_taken_;
  if (found.state.has_row()) Retire(found.state, state.row());
  entity_bytes_ += rows_.Header(state.row()).entity->bytes();
  ++size_;
  owned_index_->Set(*found.entry, word, state);
}

void Table::Remove(KeyIndex::Found found) {
  Retire(found.state, 0);
  owned_index_->Set(*found.entry, found.entry->word, RowState::Vacated());
}

void Table::Collect() {
  if (!retiring_.rows.empty() || !retiring_.indexes.empty()) {
    retiring_.epoch = CloseEpoch();
    retired_.push_back(std::exchange(retiring_, {}));
  }
  while (!retired_.empty() && EpochIsOver(retired_.front().epoch)) {
    for (const RowId row : retired_.front().rows) rows_.Free(row);
    retired_.pop_front();
  }
}

std::size_t Table::bytes() const {
  // The allocator rounds an entity up by an eighth, on average.
  return owned_index_->bytes() + size_ * rows_.row_bytes() + entity_bytes_ + entity_bytes_ / 8;
}

}  // namespace manx::features
