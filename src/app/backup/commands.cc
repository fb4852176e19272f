#include "app/backup/commands.h"

#include <csignal>

#include "app/backup/archive.h"
#include "app/backup/inspection.h"
#include "base/interruption.h"
#include "events/ingest/server_client.h"
#include "storage/data_folder.h"
#include "storage/pieces.h"

namespace manx::app {
namespace {

using storage::MachineFiles;
using storage::Path;

// The server is silent while it makes its links.
constexpr std::chrono::minutes kSilenceMax(10);
constexpr std::chrono::days kDownloadTimeMax(7);

Status Continues(const Interruption& interruption) {
  return interruption.happened() ? Fail(ErrorCode::kUnavailable, "interrupted") : Status();
}

Status Download(const BackupOptions& options, const Interruption& interruption, ArchiveSink& sink) {
  events::Progress progress;
  events::ServerClient server({"backup", options.url, options.key, 0}, interruption, progress);
  Status taken;
  net::HttpCall call{.method = "POST", .url = "/admin/backup", .timeout = kDownloadTimeMax, .silence_max = kSilenceMax};
  call.take_reply = [&](const net::HttpReply&, std::string_view piece) {
    taken = sink.Take(piece);
    return taken.has_value();
  };
  const auto reply = server.Call(std::move(call));
  MANX_TRY(taken);
  MANX_TRY(reply);
  return {};
}

Status ReadStopped(const Path& data, const Interruption& interruption, ArchiveSink& sink) {
  MANX_TRY(storage::CheckDataFolder(MachineFiles(), data));
  MANX_ASSIGN(const auto lock, storage::ClaimDataFolder(MachineFiles(), data));
  MANX_ASSIGN(auto snapshot, storage::Snapshot::Take(data));
  for (ArchiveSource archive(std::move(snapshot)); !archive.ended();) {
    MANX_TRY(Continues(interruption));
    MANX_ASSIGN(const Buffer piece, archive.Next());
    MANX_TRY(sink.Take(piece.view()));
  }
  return {};
}

Status Report(const std::vector<std::string>& damage, std::string_view summary) {
  for (const std::string& line : damage) fmt::print("{}\n", line);
  return damage.empty() ? Status() : Fail(ErrorCode::kCorrupt, "{}", summary);
}

Failure Differs(const Path& file) {
  return Fail(ErrorCode::kCorrupt, "{} is damaged: it differs from {}", file.string(), kSumsName);
}

Status CopyBack(const Path& from, const Sums& sums, const Path& data) {
  const Interruption interruption;
  // Until the last step, a server refuses the folder and says why.
  MANX_TRY(MachineFiles().Replace(data / "FORMAT", "an unfinished restore; empty the folder\n"));
  FolderWriter folder(data);
  for (const auto& [name, sum] : sums) {
    MANX_TRY(folder.BeginFile(name == "FORMAT" ? "FORMAT.new" : name));
    MANX_TRY(storage::ReadPieces(MachineFiles(), from / name, [&](std::string_view piece) {
      return Continues(interruption).and_then([&] { return folder.Append(piece); });
    }));
    MANX_ASSIGN(const std::string written, folder.EndFile());
    if (written != sum) return Differs(from / name);
  }
  // Otherwise a later command of root's would make it, and lock the server out.
  MANX_TRY(MachineFiles().Open(data / "LOCK", storage::Access::kWrite));
  MANX_TRY(folder.GiveToOwner());
  MANX_TRY(folder.Sync());
  return MachineFiles().Rename(data / "FORMAT.new", data / "FORMAT");
}

Status VerifyBackup(const Path& backup) {
  MANX_ASSIGN(const Sums sums, ReadSums(backup));
  const Path data = backup / kBackupDataName;
  std::vector<std::string> damage;
  for (const auto& [name, sum] : sums) {
    net::Digest hash = NewSum();
    Status whole = storage::ReadPieces(MachineFiles(), data / name, [&](std::string_view piece) {
      hash.Add(piece);
      return Status();
    });
    if (whole && hash.Hex() != sum) whole = Differs(data / name);
    if (!whole) damage.push_back(whole.error().message);
  }
  MANX_TRY(Report(damage, "the backup is damaged"));
  MANX_TRY(storage::CheckDataFolder(MachineFiles(), data));
  MANX_TRY(Report(InspectDataFolder(data).damage, "the backup is a true copy of damaged data"));
  fmt::print("{} is whole: {} files\n", backup.string(), sums.size());
  return {};
}

}  // namespace

Status Backup(const BackupOptions& options) {
  std::signal(SIGXFSZ, SIG_IGN);
  FolderWriter folder(options.to / kBackupDataName);
  MANX_TRY(FillEmptyFolder(options.to, [&]() -> Status {
    const Interruption interruption;
    ArchiveSink sink(folder);
    MANX_TRY(MakePrivateFolder(options.to / kBackupDataName));
    MANX_TRY(options.data ? ReadStopped(*options.data, interruption, sink) : Download(options, interruption, sink));
    MANX_ASSIGN(const Sums sums, sink.Finish());
    MANX_TRY(folder.Sync());
    MANX_TRY(WriteSums(options.to, sums));
    fmt::print("copied {} files, {} bytes, to {}\n", sums.size(), folder.bytes(), options.to.string());
    return {};
  }));
  // A newer server's files are not for this program to judge.
  if (!storage::CheckDataFolder(MachineFiles(), options.to / kBackupDataName)) return {};
  return Report(InspectDataFolder(options.to / kBackupDataName).damage,
                "the backup is a true copy, but the server's data is damaged; keep your earlier backups");
}

Status Restore(const Path& backup, const Path& data) {
  std::signal(SIGXFSZ, SIG_IGN);
  MANX_ASSIGN(const Sums sums, ReadSums(backup));
  MANX_TRY(storage::CheckDataFolder(MachineFiles(), backup / kBackupDataName));
  MANX_TRY(FillEmptyFolder(data, [&] { return CopyBack(backup / kBackupDataName, sums, data); }));
  fmt::print("restored {} files to {}\n", sums.size(), data.string());
  return {};
}

Status Verify(const Path& folder) {
  if (std::error_code unknown; !std::filesystem::exists(folder / "FORMAT", unknown) &&
                               std::filesystem::exists(folder / kBackupDataName, unknown))
    return VerifyBackup(folder);
  MANX_TRY(storage::CheckDataFolder(MachineFiles(), folder));
  const auto lock = storage::ClaimDataFolder(MachineFiles(), folder);
  if (!lock && lock.error().code == ErrorCode::kConflict) {
    return Fail(ErrorCode::kConflict, "a server has {} in use; stop it, or run `manx backup`, which checks its copy",
                folder.string());
  }
  const Inspection inspection = InspectDataFolder(folder);
  MANX_TRY(Report(inspection.damage, "the data folder is damaged"));
  fmt::print("{} is whole: {} files\n", folder.string(), inspection.files);
  if (const std::uint64_t count = inspection.media_files_without_sums; count > 0)
    fmt::print("media files that have no checksums, and are served unchecked: {}\n", count);
  return {};
}

}  // namespace manx::app
