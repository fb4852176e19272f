#include "features/writer/seen_ids.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <utility>

#include "base/bytes.h"
#include "base/hash.h"

namespace manx::features {
namespace {

// An id's hash, whose bytes sort as it does.
struct Id {
  Hash128 hash;

  bool operator==(const Id&) const = default;
  void AppendTo(Buffer& key) const {
    PutFixed(key, __builtin_bswap64(hash.high));
    PutFixed(key, __builtin_bswap64(hash.low));
  }
};

struct IdHasher {
  std::size_t operator()(const Id& id) const { return id.hash.low ^ seed; }
  std::uint64_t seed = ProcessSeed();
};

using Expiries = boost::unordered_flat_map<Id, Time, IdHasher>;

Id EventId(std::string_view text) { return {HashBytes128(text)}; }

// Apart from every event's id, whatever its text.
Id BatchId(std::string_view text) {
  const Hash128 hash = HashBytes128(text);
  return {{hash.low, hash.high}};
}

// The batch's key comes first, if it has one.
std::vector<Id> IdsOf(const events::Batch& batch, std::string_view batch_key) {
  std::vector<Id> ids;
  ids.reserve(batch.ids.size() + 1);
  if (!batch_key.empty()) ids.push_back(BatchId(batch_key));
  for (std::size_t row = 0; row < batch.ids.size(); ++row) {
    if (!batch.ids.IsNull(row)) ids.push_back(EventId(batch.ids.Text(row)));
  }
  return ids;
}

bool Holds(const Expiries& expiries, const Id& id, Time now) {
  const auto found = expiries.find(id);
  return found != expiries.end() && found->second > now;
}

// For each id, whether the store has it and it lasts beyond `now`.
Result<std::vector<bool>> FindStored(const storage::KeyValueStore& store, std::string_view prefix,
                                     std::span<const Id> ids, Time now) {
  Buffer bytes;
  for (const Id& id : ids) {
    bytes.Append(prefix);
    id.AppendTo(bytes);
  }
  const std::size_t key_bytes = prefix.size() + sizeof(Id);
  std::vector<std::string_view> keys(ids.size());
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = bytes.view().substr(i * key_bytes, key_bytes);
  std::vector<bool> stored(ids.size());
  MANX_TRY(store.Get(
      keys, [&](std::size_t i, std::string_view value) { stored[i] = ByteReader(value).Fixed<Time>() > now; }));
  return stored;
}

Status SaveIds(storage::KeyValueStore& store, std::string_view prefix, const Progress& progress,
               const Expiries& expiries) {
  std::vector<std::pair<Id, Time>> sorted(expiries.begin(), expiries.end());
  std::ranges::sort(sorted, {}, [](const auto& entry) { return entry.first.hash; });
  MANX_ASSIGN(const auto batch, store.NewBatch());
  MANX_TRY(batch->Put(prefix, EncodeProgress(progress)));
  Buffer key(prefix);
  for (const auto& [id, expiry] : sorted) {
    key.Truncate(prefix.size());
    id.AppendTo(key);
    MANX_TRY(batch->Put(key.view(), BytesOf(expiry)));
  }
  return batch->Commit();
}

}  // namespace

struct SeenIds::Memory {
  Expiries recent;
  Expiries saving;  // Read by both threads during a checkpoint, and changed by neither.
  std::vector<Id> admitted;
  Time last_expiry;
};

SeenIds::SeenIds(storage::KeyValueStore& store, std::string prefix, Duration window, Progress progress)
    : store_(store),
      prefix_(std::move(prefix)),
      window_(window),
      progress_(progress),
      memory_(std::make_unique<Memory>()) {
  memory_->last_expiry = progress.newest;
}

SeenIds::~SeenIds() = default;

Result<std::unique_ptr<SeenIds>> SeenIds::Open(storage::KeyValueStore& store, std::string_view stream,
                                               Duration window) {
  MANX_ASSIGN(const auto progress, LoadProgress(store, IdsPrefix(stream)));
  return std::unique_ptr<SeenIds>(new SeenIds(store, IdsPrefix(stream), window, progress.value_or(Progress())));
}

bool SeenIds::Expired(std::string_view key, std::string_view value, Time now) {
  return key.starts_with(kIdsTag) && value.size() == sizeof(Time) && LoadBytes<Time>(value.data()) <= now;
}

std::size_t SeenIds::unsaved_count() const { return memory_->recent.size(); }

Result<std::vector<std::size_t>> SeenIds::Admit(const events::Batch& batch, std::string_view batch_key) {
  const std::vector<Id> ids = IdsOf(batch, batch_key);
  std::vector<bool> stored(ids.size());
  if (progress_.newest > batch.arrival) {
    MANX_ASSIGN(stored, FindStored(store_, prefix_, ids, batch.arrival));
  }
  const Time expiry = batch.arrival + window_;
  std::size_t next = 0;
  const auto admit_next = [&] {
    const Id& id = ids[next];
    if (stored[next++] || Holds(memory_->saving, id, batch.arrival)) return false;
    Time& known_until = memory_->recent[id];
    if (known_until > batch.arrival) return false;
    known_until = expiry;
    memory_->last_expiry = std::max(memory_->last_expiry, expiry);
    memory_->admitted.push_back(id);
    return true;
  };

  std::vector<std::size_t> rows;
  if (!batch_key.empty() && !admit_next()) return rows;
  rows.reserve(batch.size());
  for (std::size_t row = 0; row < batch.size(); ++row) {
    if (batch.ids.size() == 0 || batch.ids.IsNull(row) || admit_next()) rows.push_back(row);
  }
  return rows;
}

void SeenIds::Keep() { memory_->admitted.clear(); }

void SeenIds::Forget() {
  for (const Id& id : memory_->admitted) memory_->recent.erase(id);
  memory_->admitted.clear();
}

void SeenIds::Replay(const events::Batch& batch, std::string_view batch_key) {
  for (const Id& id : IdsOf(batch, batch_key)) {
    memory_->recent[id] = batch.arrival + window_;
    memory_->last_expiry = std::max(memory_->last_expiry, batch.arrival + window_);
  }
}

std::function<Status()> SeenIds::BeginSave(storage::Sequence position) {
  memory_->saving.swap(memory_->recent);
  saving_progress_ = {.position = position, .newest = memory_->last_expiry};
  return [this] { return SaveIds(store_, prefix_, saving_progress_, memory_->saving); };
}

void SeenIds::EndSave(bool saved) {
  if (saved) {
    progress_ = saving_progress_;
  } else {
    memory_->recent.insert(memory_->saving.begin(), memory_->saving.end());
  }
  memory_->saving = {};
}

}  // namespace manx::features
