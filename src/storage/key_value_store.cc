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
#include "storage/stillness.h"

namespace manx::storage {
namespace {

constexpr std::size_t kBlockCacheBytes = std::size_t{32} << 20;
constexpr std::size_t kPartKeys = 64;
constexpr int kOpenFilesMax = 512;

Status Translate(const rocksdb::Status& status) {
  if (status.ok()) return {};
  ErrorCode code = ErrorCode::kIo;
  if (status.IsNoSpace()) code = ErrorCode::kNoSpace;
  if (status.IsCorruption()) code = ErrorCode::kCorrupt;
  return Fail(code, "the checkpoint store failed: {}", status.ToString());
}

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
  options.info_log_level = rocksdb::WARN_LEVEL;
  options.keep_log_file_num = 2;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.env->LowerThreadPoolCPUPriority(rocksdb::Env::Priority::LOW);
  return options;
}

class FileBatch final : public SortedBatch {
 public:
  FileBatch(rocksdb::DB& database, const rocksdb::Options& options, Path path)
      : database_(database), path_(std::move(path)), writer_(rocksdb::EnvOptions(), options, nullptr, false) {}

  ~FileBatch() override {
    std::error_code already_moved;
    std::filesystem::remove(path_, already_moved);
  }

  Status Open() { return Translate(writer_.Open(path_)); }
  Status Put(std::string_view key, std::string_view value) override { return Translate(writer_.Put(key, value)); }
  Status Delete(std::string_view key) override { return Translate(writer_.Delete(key)); }

  Status Commit() override {
    MANX_TRY(Translate(writer_.Finish()));
    // A disk that was full leaves RocksDB read-only until it is told to go on.
    database_.Resume().PermitUncheckedError();
    rocksdb::IngestExternalFileOptions options;
    options.move_files = true;
    options.write_global_seqno = false;
    return Translate(database_.IngestExternalFile({path_}, options));
  }

 private:
  rocksdb::DB& database_;
  const Path path_;
  rocksdb::SstFileWriter writer_;
};

class RocksStore final : public KeyValueStore {
 public:
  RocksStore(const Path& folder, Expired expired)
      : drafts_(folder / "drafts"), filter_(std::move(expired)), options_(StoreOptions(filter_)) {}

  ~RocksStore() override {
    self_copying_.reset();
    if (database_) rocksdb::CancelAllBackgroundWork(database_.get(), true);
  }

  Status Open(const Path& folder) {
    std::error_code absent;
    std::filesystem::remove_all(drafts_, absent);
    MANX_TRY(MachineFiles().CreateFolder(drafts_));
    rocksdb::DB* database = nullptr;
    MANX_TRY(Translate(rocksdb::DB::Open(options_, folder, &database)));
    database_.reset(database);
    self_copying_.emplace(folder, [database](const Path& to) -> Status {
      rocksdb::Checkpoint* checkpoint = nullptr;
      MANX_TRY(Translate(rocksdb::Checkpoint::Create(database, &checkpoint)));
      return Translate(std::unique_ptr<rocksdb::Checkpoint>(checkpoint)->CreateCheckpoint(to));
    });
    return {};
  }

  Result<std::unique_ptr<SortedBatch>> NewBatch() override {
    auto batch = std::make_unique<FileBatch>(*database_, options_, drafts_ / fmt::format("{}.sst", batch_count_++));
    MANX_TRY(batch->Open());
    return batch;
  }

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
        MANX_TRY(Translate(statuses[i]));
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
    return Translate(entry->status());
  }

  Status DeletePrefix(std::string_view prefix) override {
    const std::string end = PrefixEnd(prefix);
    rocksdb::WriteOptions options;
    options.sync = true;
    MANX_TRY(Translate(database_->DeleteRange(options, database_->DefaultColumnFamily(), prefix, end)));
    return Translate(database_->Flush(rocksdb::FlushOptions()));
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
    return Translate(database_->CompactRange(options, &from, &to));
  }

 private:
  const Path drafts_;
  const ExpiryFilter filter_;
  const rocksdb::Options options_;
  std::unique_ptr<rocksdb::DB> database_;
  std::optional<SelfCopying> self_copying_;
  std::atomic<std::uint64_t> batch_count_{0};
};

}  // namespace

Result<std::unique_ptr<KeyValueStore>> KeyValueStore::Open(const Path& folder, Expired expired) {
  auto store = std::make_unique<RocksStore>(folder, std::move(expired));
  MANX_TRY(store->Open(folder));
  return store;
}

Status CheckKeyValueStore(const Path& folder) {
  const ExpiryFilter filter([](std::string_view, std::string_view) { return false; });
  rocksdb::Options options = StoreOptions(filter);
  options.create_if_missing = false;
  rocksdb::DB* opened = nullptr;
  rocksdb::Status status = rocksdb::DB::OpenForReadOnly(options, folder, &opened);
  if (const std::unique_ptr<rocksdb::DB> database(opened); status.ok()) status = database->VerifyChecksum();
  if (status.ok()) return {};
  return Fail(ErrorCode::kCorrupt, "{} is damaged: {}", folder.string(), status.ToString());
}

}  // namespace manx::storage
