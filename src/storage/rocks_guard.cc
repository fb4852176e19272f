#include "storage/rocks_guard.h"

#include <rocksdb/file_system.h>
#include <rocksdb/listener.h>
#include <rocksdb/sst_file_reader.h>

#include <atomic>
#include <functional>
#include <map>
#include <utility>

#include "base/logging.h"
#include "storage/manifest_seal.h"

namespace manx::storage {
namespace {

// RocksDB 7.8 aborts the process at the first line of its own LOG file after one that the disk refused. What matters
// there also comes as a status, or to Recovery.
class NoDiary final : public rocksdb::Logger {
 public:
  NoDiary() : Logger(rocksdb::HEADER_LEVEL) {}

  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
  void Logv(rocksdb::InfoLogLevel /*level*/, const char* /*format*/, va_list /*arguments*/) override {}
};

// The ingestion that this thread runs. RocksDB 7.8 needs two kinds of help with it when the disk fails:
// - It reads the draft's first and last key unchecked, and then aborts or files the table under the wrong keys. So
//   Ingest() makes those reads first, and they are served again from memory.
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

class GuardedFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  GuardedFileSystem() : FileSystemWrapper(Default()) {}

  [[nodiscard]] const char* Name() const override { return "manx.guarded"; }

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

  rocksdb::IOStatus RenameFile(const std::string& from, const std::string& to, const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* debug) override {
    rocksdb::IOStatus status = target()->RenameFile(from, to, options, debug);
    if (!status.ok() || Path(to).filename() != "CURRENT") return status;
    const Status sealed = SealManifest(Path(to).parent_path());
    if (sealed) return status;
    const auto& [code, message] = sealed.error();
    return code == ErrorCode::kNoSpace ? rocksdb::IOStatus::NoSpace(message) : rocksdb::IOStatus::IOError(message);
  }

  rocksdb::IOStatus DeleteFile(const std::string& path, const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* debug) override {
    if (Ingestion::current != nullptr && path == Ingestion::current->table) return rocksdb::IOStatus::OK();
    return target()->DeleteFile(path, options, debug);
  }
};

Status ReadBothEnds(const rocksdb::Options& options, const Path& table) {
  rocksdb::SstFileReader reader(options);
  MANX_TRY(FromRocks(reader.Open(table)));
  rocksdb::ReadOptions reading;
  reading.fill_cache = false;
  reading.max_skippable_internal_keys = 1;  // It need not look past deletions.
  for (const auto seek : {&rocksdb::Iterator::SeekToFirst, &rocksdb::Iterator::SeekToLast}) {
    const std::unique_ptr<rocksdb::Iterator> entry(reader.NewIterator(reading));
    std::invoke(seek, *entry);
    if (!entry->status().IsIncomplete()) MANX_TRY(FromRocks(entry->status()));
  }
  return {};
}

}  // namespace

Status FromRocks(const rocksdb::Status& status) {
  if (status.ok()) return {};
  ErrorCode code = ErrorCode::kIo;
  if (status.IsNoSpace()) code = ErrorCode::kNoSpace;
  if (status.IsCorruption()) code = ErrorCode::kCorrupt;
  std::string reason = status.ToString();
  // For a table that has gone it names its second try, under LevelDB's ending.
  if (const std::size_t at = reason.rfind(".ldb: "); at != std::string::npos) reason.replace(at, 4, ".sst");
  return Fail(code, "the checkpoint store failed: {}", reason);
}

// Keeps RocksDB going when the disk fails. It would refuse all further writes, and in 7.8 an ingestion after Resume()
// aborts the process. Going on is safe, since nothing lives in memory alone: every change is an ingested file, a
// failed compaction is tried again, and a MANIFEST that failed is replaced by the next change.
class RocksGuard::Recovery final : public rocksdb::EventListener {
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
    return FromRocks(changed);
  }

 private:
  std::atomic<int> deletion_bans_ = 0;
  std::atomic<bool> reported_ = false;
};

RocksGuard::RocksGuard(rocksdb::Options& options)
    : options_(options),
      env_(rocksdb::NewCompositeEnv(std::make_shared<GuardedFileSystem>())),
      recovery_(std::make_shared<Recovery>()) {
  options.env = env_.get();
  options.listeners.push_back(recovery_);
  options.info_log = std::make_shared<NoDiary>();
  // A power cut may leave a hole in what was appended to a MANIFEST, and RocksDB would refuse that for ever. So each
  // change writes a new one, which is synced before CURRENT names it.
  options.max_manifest_file_size = 0;
  options.manifest_preallocation_size = 0;
}

RocksGuard::~RocksGuard() = default;

Status RocksGuard::Ingest(rocksdb::DB& database, const Path& draft) {
  Ingestion ingestion(draft);
  MANX_TRY(ReadBothEnds(options_, draft));
  rocksdb::IngestExternalFileOptions options;
  options.move_files = true;
  options.write_global_seqno = false;
  return recovery_->After(database, [&] { return database.IngestExternalFile({draft}, options); });
}

}  // namespace manx::storage
