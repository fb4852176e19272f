#include "storage/key_value_store.h"

#include <rocksdb/cache.h>
#include <rocksdb/compaction_filter.h>
#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/file_system.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/listener.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/checkpoint.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <numeric>
#include <system_error>
#include <utility>
#include <vector>

#include "base/logging.h"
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

// RocksDB 7.8 aborts the process at the first line of its own LOG file after one that the disk refused. What matters
// there also comes as a status, or to Recovery.
class NoDiary final : public rocksdb::Logger {
 public:
  NoDiary() : Logger(rocksdb::HEADER_LEVEL) {}

  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
  void Logv(rocksdb::InfoLogLevel /*level*/, const char* /*format*/, va_list /*arguments*/) override {}
};

// Keeps RocksDB going when the disk fails. It would refuse all further writes, and in 7.8 an ingestion after Resume()
// aborts the process. Going on is safe, since nothing lives in memory alone: every change is an ingested file, a
// failed compaction is tried again, and a MANIFEST that failed is replaced by the next change.
class Recovery final : public rocksdb::EventListener {
 public:
  void OnBackgroundError(rocksdb::BackgroundErrorReason reason, rocksdb::Status* error) override {
    using Reason = rocksdb::BackgroundErrorReason;
    if (!reported_.exchange(true)) LogWarning("the checkpoint store failed: {}", error->ToString());
    if (reason == Reason::kManifestWrite || reason == Reason::kManifestWriteNoWAL) ++deletion_bans_;
    // A soft error, such as a compaction without room, stops no write and ends by itself.
    if (error->IsIOError() && error->severity() >= rocksdb::Status::kHardError) *error = rocksdb::Status::OK();
  }

  // Runs `change`. Once one has succeeded there is a sound MANIFEST, and RocksDB may delete files again.
  Status After(rocksdb::DB& database, const std::function<rocksdb::Status()>& change) {
    int bans = deletion_bans_.exchange(0);
    const rocksdb::Status changed = change();
    if (changed.ok()) {
      for (; bans > 0; --bans) database.EnableFileDeletions(false).PermitUncheckedError();
      reported_ = false;
    }
    deletion_bans_ += bans;
    return Translate(changed);
  }

 private:
  std::atomic<int> deletion_bans_ = 0;
  std::atomic<bool> reported_ = false;
};

// The ingestion that this thread runs. RocksDB 7.8 needs two kinds of help with it when the disk fails:
// - It reads the draft's first and last key unchecked, and then aborts or files the table under the wrong keys. So
//   Commit() makes those reads first, and they are served again from memory.
// - It deletes the new table, though the MANIFEST may name it, and the store would never open again. So the table is
//   left to RocksDB's next search for unused files.
struct Ingestion {
  explicit Ingestion(std::string path) : draft(std::move(path)) { current = this; }
  Ingestion(const Ingestion&) = delete;
  Ingestion& operator=(const Ingestion&) = delete;
  ~Ingestion() { current = nullptr; }

  const std::string draft;
  std::string table;
  std::map<std::pair<std::uint64_t, std::size_t>, std::string> reads;  // By offset and length.

  static inline thread_local Ingestion* current = nullptr;
};

class DraftFile final : public rocksdb::FSRandomAccessFileOwnerWrapper {
 public:
  DraftFile(std::unique_ptr<rocksdb::FSRandomAccessFile> file, Ingestion& ingestion)
      : FSRandomAccessFileOwnerWrapper(std::move(file)), ingestion_(ingestion) {}

  rocksdb::IOStatus Read(std::uint64_t offset, std::size_t count, const rocksdb::IOOptions& options,
                         rocksdb::Slice* result, char* scratch, rocksdb::IODebugContext* debug) const override {
    if (const auto known = ingestion_.reads.find({offset, count}); known != ingestion_.reads.end()) {
      *result = {scratch, known->second.copy(scratch, count)};
      return rocksdb::IOStatus::OK();
    }
    rocksdb::IOStatus status = target()->Read(offset, count, options, result, scratch, debug);
    if (status.ok()) ingestion_.reads[{offset, count}] = result->ToString();
    return status;
  }

 private:
  Ingestion& ingestion_;
};

class IngestingFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  IngestingFileSystem() : FileSystemWrapper(Default()) {}

  [[nodiscard]] const char* Name() const override { return "manx.ingesting"; }

  rocksdb::IOStatus NewRandomAccessFile(const std::string& path, const rocksdb::FileOptions& options,
                                        std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                                        rocksdb::IODebugContext* debug) override {
    rocksdb::IOStatus status = target()->NewRandomAccessFile(path, options, file, debug);
    if (status.ok() && Ingestion::current != nullptr && path == Ingestion::current->draft) {
      *file = std::make_unique<DraftFile>(std::move(*file), *Ingestion::current);
    }
    return status;
  }

  rocksdb::IOStatus LinkFile(const std::string& from, const std::string& to, const rocksdb::IOOptions& options,
                             rocksdb::IODebugContext* debug) override {
    if (Ingestion::current != nullptr) Ingestion::current->table = to;
    return target()->LinkFile(from, to, options, debug);
  }

  rocksdb::IOStatus DeleteFile(const std::string& path, const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* debug) override {
    if (Ingestion::current != nullptr && path == Ingestion::current->table) return rocksdb::IOStatus::OK();
    return target()->DeleteFile(path, options, debug);
  }
};

Status ReadBothEnds(const rocksdb::Options& options, const Path& table) {
  rocksdb::SstFileReader reader(options);
  MANX_TRY(Translate(reader.Open(table)));
  rocksdb::ReadOptions reading;
  reading.fill_cache = false;
  reading.max_skippable_internal_keys = 1;  // It need not look past deletions.
  for (const auto seek : {&rocksdb::Iterator::SeekToFirst, &rocksdb::Iterator::SeekToLast}) {
    const std::unique_ptr<rocksdb::Iterator> entry(reader.NewIterator(reading));
    std::invoke(seek, *entry);
    if (!entry->status().IsIncomplete()) MANX_TRY(Translate(entry->status()));
  }
  return {};
}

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
  options.info_log = std::make_shared<NoDiary>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.env->LowerThreadPoolCPUPriority(rocksdb::Env::Priority::LOW);
  return options;
}

class FileBatch final : public SortedBatch {
 public:
  FileBatch(rocksdb::DB& database, Recovery& recovery, const rocksdb::Options& options, Path path)
      : database_(database),
        recovery_(recovery),
        options_(options),
        path_(std::move(path)),
        writer_(rocksdb::EnvOptions(), options, nullptr, false) {}

  ~FileBatch() override {
    std::error_code already_moved;
    std::filesystem::remove(path_, already_moved);
  }

  Status Open() { return Translate(writer_.Open(path_)); }
  Status Put(std::string_view key, std::string_view value) override { return Translate(writer_.Put(key, value)); }
  Status Delete(std::string_view key) override { return Translate(writer_.Delete(key)); }
  Status DeletePrefix(std::string_view prefix) { return Translate(writer_.DeleteRange(prefix, PrefixEnd(prefix))); }

  Status Commit() override {
    MANX_TRY(Translate(writer_.Finish()));
    Ingestion ingestion(path_);
    MANX_TRY(ReadBothEnds(options_, path_));
    rocksdb::IngestExternalFileOptions options;
    options.move_files = true;
    options.write_global_seqno = false;
    return recovery_.After(database_, [&] { return database_.IngestExternalFile({path_}, options); });
  }

 private:
  rocksdb::DB& database_;
  Recovery& recovery_;
  const rocksdb::Options& options_;
  const Path path_;
  rocksdb::SstFileWriter writer_;
};

class RocksStore final : public KeyValueStore {
 public:
  RocksStore(const Path& folder, Expired expired)
      : drafts_(folder / "drafts"), filter_(std::move(expired)), options_(StoreOptions(filter_)) {
    options_.env = env_.get();
    options_.listeners.push_back(recovery_);
  }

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
    return Translate(database_->CompactRange(options, &from, &to));
  }

 private:
  Result<std::unique_ptr<FileBatch>> NewFileBatch() {
    auto batch =
        std::make_unique<FileBatch>(*database_, *recovery_, options_, drafts_ / fmt::format("{}.sst", batch_count_++));
    MANX_TRY(batch->Open());
    return batch;
  }

  const Path drafts_;
  const ExpiryFilter filter_;
  const std::unique_ptr<rocksdb::Env> env_ = rocksdb::NewCompositeEnv(std::make_shared<IngestingFileSystem>());
  const std::shared_ptr<Recovery> recovery_ = std::make_shared<Recovery>();
  rocksdb::Options options_;
  std::unique_ptr<rocksdb::DB> database_;
  std::optional<SelfCopying> self_copying_;
  std::atomic<std::uint64_t> batch_count_{0};
};

}  // namespace

Result<std::unique_ptr<KeyValueStore>> KeyValueStore::Open(const Path& folder, Expired expired) {
  auto store = std::make_unique<RocksStore>(folder, std::move(expired));
  if (const Status opened = store->Open(folder); !opened) return Within(folder.string(), opened.error());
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
