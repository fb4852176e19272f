#include "media/cluster/migrate.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/logging.h"
#include "media/cluster/fingerprint.h"
#include "media/cluster/records.h"
#include "media/cluster/shared_assembly.h"
#include "media/engine/local_assembly.h"
#include "media/files/blob.h"
#include "media/store/ended_assemblies.h"
#include "postgres/copy_mark.h"
#include "storage/checked_file.h"
#include "storage/pieces.h"

namespace manx::media {
namespace {

using postgres::Connection;
using postgres::Value;
using storage::Copied;

Status AsStatus(const Outcome<>& outcome) {
  return outcome ? Status()
                 : Fail(IsOutage(outcome.error()) ? ErrorCode::kUnavailable : ErrorCode::kIo, "{}",
                        outcome.error().message);
}

class Migration {
 public:
  Migration(const Config& config, const Path& folder, const Path& scratch, storage::FileSystem& files,
            postgres::Database& database)
      : source_(config, 1, folder, files, metrics_),
        target_(config, 1, scratch, files, metrics_),
        backends_(target_, database) {}

  Status Check() {
    // Without a key of either kind, nothing has been sealed, and opening the vault would make one.
    const Path key_file = source_.layout.root / "key";
    std::error_code unknown;
    if (std::filesystem::exists(key_file, unknown) || !source_.config.encryption_key.empty()) {
      MANX_TRY(source_.vault.Open(source_.files, key_file, source_.config.encryption_key));
    } else {
      source_.vault.Open({RandomBytes(Vault::kKeyBytes)});
    }
    MANX_ASSIGN(digest_, DigestOfFolder());
    MANX_ASSIGN(earlier_, Mark().Check());
    return {};
  }

  Result<std::vector<Copied>> Run() {
    if (digest_.empty() || !earlier_.empty()) {
      std::vector<Copied> report = Report();
      for (std::size_t i = 0; i < std::min(report.size(), earlier_.size()); ++i)
        report[i].in_folder = report[i].arrived = static_cast<std::uint64_t>(earlier_[i]);
      return report;
    }
    MANX_TRY(target_.vault.keys());  // A wrong key should leave no mark.
    MANX_TRY(Mark().Begin());
    MANX_TRY(CopyShelf("templates", *target_.templates, templates_));
    MANX_TRY(CopyShelf("credentials", *target_.credentials, credentials_));
    MANX_TRY(CopyFiles(kStoredFolder, {}, stored_));
    MANX_TRY(CopyAssemblies());
    std::vector<std::int64_t> counts;
    for (const Copied& copied : Report()) {
      if (copied.arrived != copied.in_folder) return Report();
      counts.push_back(static_cast<std::int64_t>(copied.arrived));
    }
    MANX_TRY(Mark().Finish(counts));
    return Report();
  }

 private:
  using Unfinished = std::map<std::string, TusUpload>;  // By id.

  postgres::CopyMark Mark() { return {backends_.database, "media", digest_}; }

  [[nodiscard]] std::vector<Copied> Report() const {
    return {ended_, running_, temporary_, stored_, templates_, credentials_};
  }

  // Empty if there is nothing to copy. Of users' files it takes the names and sizes, since they only ever grow.
  Result<std::string> DigestOfFolder() {
    const Layout& layout = source_.layout;
    const Path stored = layout.Folder(kStoredFolder);
    std::vector<Path> left{layout.root / "templates", layout.root / "credentials", stored, layout.Ended(),
                           layout.Temp()};
    std::optional<Digest> digest;
    while (!left.empty()) {
      const Path folder = std::move(left.back());
      left.pop_back();
      MANX_ASSIGN(auto names, NamesIn(folder));
      std::ranges::sort(names);
      for (const std::string& name : names) {
        const Path path = folder / name;
        if (std::error_code unknown; std::filesystem::is_directory(path, unknown)) {
          left.push_back(path);
          continue;
        }
        MANX_ASSIGN(const auto file, source_.files.Open(path, storage::Access::kRead));
        MANX_ASSIGN(const std::uint64_t size, file->Size());
        if (!digest) digest.emplace("sha256");
        digest->Add(fmt::format("{} {}\n", path.lexically_relative(layout.root).string(), size));
        if (folder == stored || folder.parent_path() == layout.Temp()) continue;
        MANX_TRY(
            storage::ReadPieces(*file, 0, size, [&](std::string_view piece) { return digest->Add(piece), Status(); }));
      }
    }
    return digest ? digest->Hex() : "";
  }

  Result<std::vector<std::string>> NamesIn(const Path& folder) {
    if (std::error_code error; !std::filesystem::exists(folder, error) && !error) return std::vector<std::string>();
    return source_.files.List(folder);
  }

  Status CopyShelf(const std::string& name, Shelf& shelf, Copied& copied) {
    MANX_ASSIGN(const auto ids, NamesIn(source_.layout.root / name));
    for (const std::string& id : ids) {
      if (!IsHex(id)) continue;
      ++copied.in_folder;
      MANX_ASSIGN(const std::string sealed, storage::ReadChecked(source_.files, source_.layout.root / name / id));
      const auto entry = source_.vault.Unseal(sealed);
      if (!entry) return Within((source_.layout.root / name / id).string(), entry.error());
      const auto has_arrived = [&] {
        return shelf.Find(TextOf(*entry, "account"), id).map([&](const Json& found) {
          return TextOf(found, "id") == id;
        });
      };
      MANX_ASSIGN(const bool was_there, has_arrived());
      if (const Status put = was_there ? Status() : shelf.Put(*entry); !put) return Within(copied.what, put.error());
      MANX_ASSIGN(const bool is_there, has_arrived());
      copied.arrived += is_there ? 1 : 0;
    }
    return {};
  }

  // The database lists at least `size` bytes of it, and the bucket has each piece to its end.
  Result<bool> HasArrived(const Depot::Name& file, std::uint64_t size) {
    const auto pieces = backends_.depot.PiecesOf(file);
    if (!pieces) return IsOutage(pieces.error()) ? Failure(pieces.error()) : Result<bool>(false);
    for (const Depot::Piece& piece : *pieces) {
      if (piece.size == 0) continue;
      const Status read = backends_.bucket.Read(piece.object, piece.size - 1, 1,
                                                [](std::uint64_t, std::string_view) { return Status(); });
      if (!read) return IsOutage(read.error()) ? Failure(read.error()) : Result<bool>(false);
    }
    return pieces->back().start + pieces->back().size >= size;
  }

  Status CopyFile(const Path& path, const struct stat& facts, std::uint64_t size, const Depot::Name& file) {
    // What is one file under several names on the disk stays one in the bucket.
    if (const auto twin = linked_.find(facts.st_ino); twin != linked_.end()) {
      Status linked = backends_.database.Transact(
          [&](Connection& connection) { return Depot::Link(connection, twin->second, file); });
      if (linked || IsOutage(linked.error())) return linked;
    }
    const Depot::Name part{file.folder, file.name + ".part"};
    MANX_TRY(backends_.depot.Send(path, size, part, nullptr));
    return backends_.database.Transact(
        [&](Connection& connection) { return Depot::Splice(connection, part, file.name); });
  }

  // Of the files in `kept`, only so many bytes count.
  Status CopyFiles(const std::string& folder, const Unfinished& kept, Copied& copied) {
    MANX_ASSIGN(const auto names, NamesIn(source_.layout.Folder(folder)));
    for (const std::string& name : names) {
      const auto cut = kept.find(name);
      if (!IsBlobName(name, folder == kStoredFolder ? kStoredTokenBytes : kTokenBytes) ||
          (cut != kept.end() && cut->second.offset == 0))
        continue;
      const Path path = source_.layout.Folder(folder) / name;
      struct stat facts{};
      if (stat(path.c_str(), &facts) != 0)
        return Fail(ErrorCode::kIo, "cannot read {}: {}", path.string(), std::generic_category().message(errno));
      const std::uint64_t size = cut == kept.end() ? static_cast<std::uint64_t>(facts.st_size) : cut->second.offset;
      ++copied.in_folder;
      MANX_ASSIGN(bool is_there, HasArrived({folder, name}, size));
      if (!is_there) {
        // Damage would not be noticed again in the bucket. It shows in the counts, and holds up no other file.
        if (Status whole = cut == kept.end() ? CheckBlob(source_.files, path, "") : Status(); !whole) {
          if (whole.error().code != ErrorCode::kCorrupt) return whole;
          LogWarning("a file cannot be copied: {}", whole.error().message);
          continue;
        }
        MANX_TRY(CopyFile(path, facts, size, {folder, name}));
        MANX_ASSIGN(is_there, HasArrived({folder, name}, size));
      }
      if (is_there && facts.st_nlink > 1) linked_.emplace(facts.st_ino, Depot::Name{folder, name});
      copied.arrived += is_there ? 1 : 0;
    }
    return {};
  }

  struct Row {
    bool is_started = false;
    bool has_files = true;
  };

  Result<Row> RowOf(const std::string& key) {
    MANX_ASSIGN(const auto rows, backends_.database.Run(
                                     "SELECT type IS NOT NULL, has_files FROM media_assemblies WHERE key = $1", {key}));
    return rows.empty() ? Row() : Row{rows.Bool(0, 0), rows.Bool(0, 1)};
  }

  // The files come first, under a claim, so that no node sees the Assembly without them.
  Status CopyAssembly(const std::string& key, const Unfinished& unfinished, Copied& copied,
                      const std::function<Status()>& start) {
    MANX_TRY(backends_.database.Transact(
        [&](Connection& connection) { return AddClaim(connection, key).map([](bool) {}); }));
    MANX_ASSIGN(const Row before, RowOf(key));
    if (before.has_files) MANX_TRY(CopyFiles(key, unfinished, temporary_));
    if (!before.is_started) MANX_TRY(start());
    MANX_ASSIGN(const Row after, RowOf(key));
    copied.arrived += after.is_started ? 1 : 0;
    return {};
  }

  Status Reseal(Order& order) {
    MANX_ASSIGN(const Json secrets, source_.vault.Unseal(order.sealed));
    MANX_ASSIGN(order.sealed, target_.vault.Seal(secrets));
    return {};
  }

  // A crash may have left bytes past those that an upload had saved.
  static Unfinished UnfinishedOf(const Record& record) {
    Unfinished uploads;
    for (TusUpload upload : record.tus_uploads) {
      if (record.ended != 0) upload.offset = 0;
      if (!upload.finished) uploads[upload.id] = upload;
    }
    return uploads;
  }

  Status CopyEnded(const EndedAssemblies& ended, const std::string& key) {
    ++ended_.in_folder;
    MANX_ASSIGN(Record record, ended.Load(key));
    MANX_TRY(Reseal(record.order));
    return CopyAssembly(key, UnfinishedOf(record), ended_, [&] {
      return backends_.database.Transact([&](Connection& connection) { return SaveEnd(connection, record); });
    });
  }

  // Opening a log mends its end, so this opens a copy.
  Result<std::vector<Json>> ReadJournal(const std::string& key) {
    const Path copy = target_.layout.root / "journal";
    Discard(copy);
    MANX_TRY(target_.files.CreateFolder(copy));
    MANX_ASSIGN(const auto names, NamesIn(source_.layout.Journal(key)));
    for (const std::string& name : names) {
      MANX_ASSIGN(const Buffer bytes, source_.files.ReadWhole(source_.layout.Journal(key) / name));
      MANX_TRY(target_.files.Replace(copy / name, bytes.view()));
    }
    MANX_ASSIGN(const auto journal, storage::Log::Open(target_.files, copy, {}));
    return ReadEntries(target_.files, *journal);
  }

  Status SaveUpload(const std::string& key, const std::string& id, std::uint64_t size) {
    Fingerprint fingerprint;
    MANX_ASSIGN(const auto file, source_.files.Open(source_.layout.Folder(key) / id, storage::Access::kRead));
    MANX_TRY(
        storage::ReadPieces(*file, 0, size, [&](std::string_view piece) { return fingerprint.Add(piece), Status(); }));
    MANX_TRY(
        backends_.database.Run("INSERT INTO media_uploads (id, key, saved, fingerprint) VALUES ($1, $2, $3, $4) "
                               "ON CONFLICT (id) DO UPDATE SET saved = $3, fingerprint = $4",
                               {id, key, size, Value::Bytes(fingerprint.Saved())}));
    return {};
  }

  Status CopyRunning(const std::string& key) {
    auto entries = ReadJournal(key);
    // No Assembly had begun in such a folder.
    if (entries && entries->empty()) return {};
    ++running_.in_folder;
    if (!entries) return Failure(entries.error());
    try {
      Order order = entries->front().at("begin");
      const auto plan = Instructions::RecallPlan(source_, order);
      if (!plan) return Fail(ErrorCode::kCorrupt, "{}", plan.error().message);
      MANX_TRY(Reseal(order));
      entries->front()["begin"] = order;
      Ledger ledger(order, *plan);
      for (const Json& entry : *entries) ledger.Apply(entry);
      const Unfinished unfinished = UnfinishedOf(ledger.record());
      for (const auto& [id, upload] : unfinished)
        MANX_TRY(CheckStart(source_.files, source_.layout.Folder(key) / id, upload.offset, upload.md5));
      return CopyAssembly(key, unfinished, running_, [&]() -> Status {
        for (const auto& [id, upload] : unfinished)
          MANX_TRY(upload.offset == 0 ? Status() : SaveUpload(key, id, upload.offset));
        return AsStatus(std::make_shared<SharedAssembly>(backends_, order, *plan, nullptr)->Import(*entries));
      });
    } catch (const Json::exception& exception) {
      return Fail(ErrorCode::kCorrupt, "its journal is damaged: {}", exception.what());
    }
  }

  Status CopyAssemblies() {
    // One that is damaged shows in the counts, and holds up no other.
    const auto unless_damaged = [](const std::string& key, Status copied) -> Status {
      if (copied || copied.error().code != ErrorCode::kCorrupt) return copied;
      LogWarning("the Assembly with the key {} cannot be copied: {}", key, copied.error().message);
      return {};
    };
    EndedAssemblies ended(source_);
    MANX_ASSIGN(const auto ended_keys, NamesIn(source_.layout.Ended()));
    if (!ended_keys.empty()) MANX_TRY(ended.Open());
    for (const std::string& key : ended_keys) {
      if (IsHex(key)) MANX_TRY(unless_damaged(key, CopyEnded(ended, key)));
    }
    MANX_ASSIGN(const auto keys, NamesIn(source_.layout.Temp()));
    for (const std::string& key : keys) {
      if (IsHex(key) && !ended.Has(key)) MANX_TRY(unless_damaged(key, CopyRunning(key)));
    }
    return {};
  }

  Metrics metrics_;
  Workshop source_;
  Workshop target_;
  Backends backends_;
  std::string digest_;
  std::vector<std::int64_t> earlier_;  // The counts of a run that got to its end.
  std::map<ino_t, Depot::Name> linked_;
  Copied ended_{"Assemblies that have ended"};
  Copied running_{"Assemblies that are running"};
  Copied temporary_{"files of Assemblies"};
  Copied stored_{"stored files"};
  Copied templates_{"media templates"};
  Copied credentials_{"media credentials"};
};

}  // namespace

Result<storage::PendingCopy> PrepareMigration(const Config& config, const Path& folder, storage::FileSystem& files,
                                              postgres::Database& database) {
  std::error_code error;
  const Path scratch = std::filesystem::temp_directory_path(error) / ("manx-migrate-" + RandomToken());
  if (error) return Fail(ErrorCode::kIo, "there is no folder for temporary files: {}", error.message());
  const auto discard = [scratch](Migration* ended) {
    delete ended;
    Discard(scratch);
  };
  const std::shared_ptr<Migration> migration(new Migration(config, folder, scratch, files, database), discard);
  MANX_TRY(migration->Check());
  return storage::PendingCopy([migration] { return migration->Run(); });
}

}  // namespace manx::media
