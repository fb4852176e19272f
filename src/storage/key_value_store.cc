#include "storage/key_value_store.h"

#include <rocksdb/cache.h>
#include <rocksdb/compaction_filter.h>
#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/checkpoint.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>
#include <system_error>
#include <utility>
#include <vector>

#include "storage/key_value_check.h"
#include "storage/manifest_seal.h"
#include "storage/rocks_guard.h"
#include "storage/stillness.h"

namespace manx::storage {
namespace {

constexpr std::size_t kBlockCacheBytes = std::size_t{32} << 20;
constexpr std::size_t kPartKeys = 64;
constexpr int kOpenFilesMax = 512;

// The first key after all that start with `prefix`.
std::string PrefixEnd(std::string_view prefix) {
  std::string end(prefix.substr(0, prefix.find_last_not_of('\xFF') + 1));
  end.back() = static_cast<char>(static_cast<unsigned char>(end.back()) + 1);
  return end;
}

class ExpiryFilter final : public rocksdb::CompactionFilter {
 public:
  explicit ExpiryFilter(KeyValueStore::Expired expired) : expired_(std::move(expired)) {}

  bool Filter(int /*level*/, const rocksdb::Slice& key, const rocksdb::Slice& value, std::string* /*new_value*/,
              bool* /*value_changed*/) const override {
    return expired_(key.ToStringView(), value.ToStringView());
  }
  [[nodiscard]] const char* Name() const override { return "manx.expiry"; }

 private:
  const KeyValueStore::Expired expired_;
};

rocksdb::Options StoreOptions(const ExpiryFilter& filter) {
  rocksdb::BlockBasedTableOptions table;
  table.checksum = rocksdb::kXXH3;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  // Indexes and filters are paged through the cache, so that memory does not grow with the data.
  table.block_cache = rocksdb::NewLRUCache(kBlockCacheBytes, 2, false, 0.8);
  table.cache_index_and_filter_blocks = true;
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = true;
  table.metadata_block_size = std::size_t{16} << 10;

  rocksdb::Options options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.create_if_missing = true;
  options.compaction_filter = &filter;
  options.compression = rocksdb::kNoCompression;
  options.level_compaction_dynamic_level_bytes = true;
  options.max_background_jobs = 2;
  options.max_open_files = kOpenFilesMax;
  options.write_buffer_size = std::size_t{4} << 20;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  // Compactions keep the usual priority: Purge() and closing wait for them, and reads and batches for their locks.
  return options;
}

class FileBatch final : public SortedBatch {
 public:
  FileBatch(rocksdb::DB& database, RocksGuard& guard, const rocksdb::Options& options, Path path)
      : database_(database),
        guard_(guard),
        path_(std::move(path)),
        writer_(rocksdb::EnvOptions(), options, nullptr, false) {}

  ~FileBatch() override {
    std::error_code already_moved;
    std::filesystem::remove(path_, already_moved);
  }

  Status Open() { return FromRocks(writer_.Open(path_)); }
  Status Put(std::string_view key, std::string_view value) override { return FromRocks(writer_.Put(key, value)); }
  Status Delete(std::string_view key) override { return FromRocks(writer_.Delete(key)); }
  Status DeletePrefix(std::string_view prefix) { return FromRocks(writer_.DeleteRange(prefix, PrefixEnd(prefix))); }

  Status Commit() override {
    MANX_TRY(FromRocks(writer_.Finish()));
    return guard_.Ingest(database_, path_);
  }

 private:
  rocksdb::DB& database_;
  RocksGuard& guard_;
  const Path path_;
  rocksdb::SstFileWriter writer_;
};

class RocksStore final : public KeyValueStore {
 public:
  RocksStore(Path folder, Expired expired)
      : folder_(std::move(folder)), filter_(std::move(expired)), options_(StoreOptions(filter_)), guard_(options_) {}

  ~RocksStore() override {
    self_copying_.reset();
    if (database_) rocksdb::CancelAllBackgroundWork(database_.get(), true);
  }

  Status Open() {
    MANX_TRY(CheckManifestSeal(folder_));
    std::error_code absent;
    std::filesystem::remove_all(drafts_, absent);
    MANX_TRY(MachineFiles().CreateFolder(drafts_));
    rocksdb::DB* database = nullptr;
    MANX_TRY(FromRocks(rocksdb::DB::Open(options_, folder_, &database)));
    database_.reset(database);
    self_copying_.emplace(folder_, [database](const Path& to) -> Status {
      rocksdb::Checkpoint* checkpoint = nullptr;
      MANX_TRY(FromRocks(rocksdb::Checkpoint::Create(database, &checkpoint)));
      MANX_TRY(FromRocks(std::unique_ptr<rocksdb::Checkpoint>(checkpoint)->CreateCheckpoint(to)));
      return SealManifest(to);
    });
    return {};
  }

  // In place of Open(), for a store that will only be read.
  Status OpenAndCheck() {
    MANX_TRY(CheckManifestSeal(folder_));
    options_.create_if_missing = false;
    rocksdb::DB* database = nullptr;
    MANX_TRY(FromRocks(rocksdb::DB::OpenForReadOnly(options_, folder_, &database)));
    database_.reset(database);
    return FromRocks(database_->VerifyChecksum());
  }

  Result<std::unique_ptr<SortedBatch>> NewBatch() override { return NewFileBatch(); }

  Status Get(std::span<const std::string_view> keys,
             const std::function<void(std::size_t, std::string_view)>& found) const override {
    // In order, neighbours share their index and filter blocks. In parts, the blocks that the values pin stay few.
    std::vector<std::size_t> order(keys.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t i) { return keys[i]; });
    for (std::size_t begin = 0; begin < keys.size(); begin += kPartKeys) {
      const std::size_t count = std::min(kPartKeys, keys.size() - begin);
      std::array<rocksdb::Slice, kPartKeys> slices;
      std::array<rocksdb::PinnableSlice, kPartKeys> values;
      std::array<rocksdb::Status, kPartKeys> statuses;
      for (std::size_t i = 0; i < count; ++i) slices[i] = keys[order[begin + i]];
      database_->MultiGet(rocksdb::ReadOptions(), database_->DefaultColumnFamily(), count, slices.data(), values.data(),
                          statuses.data(), true);
      for (std::size_t i = 0; i < count; ++i) {
        if (statuses[i].IsNotFound()) continue;
        MANX_TRY(FromRocks(statuses[i]));
        found(order[begin + i], values[i].ToStringView());
      }
    }
    return {};
  }

  Status Scan(std::string_view prefix,
              const std::function<Result<bool>(std::string_view, std::string_view)>& visit) const override {
    rocksdb::ReadOptions options;
    options.fill_cache = false;
    const std::unique_ptr<rocksdb::Iterator> entry(database_->NewIterator(options));
    for (entry->Seek(prefix); entry->Valid() && entry->key().starts_with(prefix); entry->Next()) {
      MANX_ASSIGN(const bool go_on, visit(entry->key().ToStringView(), entry->value().ToStringView()));
      if (!go_on) break;
    }
    return FromRocks(entry->status());
  }

  Status DeletePrefix(std::string_view prefix) override {
    MANX_ASSIGN(const auto batch, NewFileBatch());
    MANX_TRY(batch->DeletePrefix(prefix));
    return batch->Commit();
  }

  Status Purge(std::string_view prefix, const std::stop_token& stop) override {
    std::atomic<bool> canceled = false;
    const std::stop_callback cancel(stop, [&] { canceled = true; });
    rocksdb::CompactRangeOptions options;
    options.exclusive_manual_compaction = false;
    options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
    options.canceled = &canceled;
    const std::string end = PrefixEnd(prefix);
    const rocksdb::Slice from(prefix);
    const rocksdb::Slice to(end);
    return FromRocks(database_->CompactRange(options, &from, &to));
  }

 private:
  Result<std::unique_ptr<FileBatch>> NewFileBatch() {
    auto batch =
        std::make_unique<FileBatch>(*database_, guard_, options_, drafts_ / fmt::format("{}.sst", batch_count_++));
    MANX_TRY(batch->Open());
    return batch;
  }

  const Path folder_;
  const Path drafts_ = folder_ / "drafts";
  const ExpiryFilter filter_;
  rocksdb::Options options_;
  RocksGuard guard_;
  std::unique_ptr<rocksdb::DB> database_;
  std::optional<SelfCopying> self_copying_;
  std::atomic<std::uint64_t> batch_count_{0};
};

}  // namespace

Result<std::unique_ptr<KeyValueStore>> KeyValueStore::Open(const Path& folder, Expired expired) {
  auto store = std::make_unique<RocksStore>(folder, std::move(expired));
  if (const Status opened = store->Open(); !opened) return Within(folder.string(), opened.error());
  return store;
}

Result<std::unique_ptr<const KeyValueStore>> CheckKeyValueStore(const Path& folder) {
  auto store = std::make_unique<RocksStore>(folder, [](std::string_view, std::string_view) { return false; });
  if (const Status whole = store->OpenAndCheck(); !whole) return Within(folder.string(), whole.error());
  return store;
}

}  // namespace manx::storage
