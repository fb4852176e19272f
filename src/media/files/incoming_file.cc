#include "media/files/incoming_file.h"

#include "media/common/formats.h"
#include "media/files/blob.h"
#include "storage/checked_file.h"
#include "storage/pieces.h"
#include "storage/system_calls.h"

namespace manx::media {
namespace {

constexpr std::uint64_t kRoomCheckBytes = 8 << 20;

}  // namespace

void IncomingFile::Mark::Add(std::string_view bytes) {
  size += bytes.size();
  md5.Add(bytes);
  sums.Add(bytes);
}

IncomingFile::IncomingFile(const Workshop& workshop, Path path, std::uint64_t kept_bytes, std::string kept_md5)
    : workshop_(workshop),
      path_(std::move(path)),
      now_{kept_bytes},
      hashed_(kept_bytes == 0),
      kept_md5_(std::move(kept_md5)) {}

Status IncomingFile::Open() {
  if (file_) return {};
  MANX_TRY(workshop_.CheckRoom());
  MANX_ASSIGN(auto file, workshop_.files.Open(path_, storage::Access::kWrite));
  if (!hashed_) MANX_TRY(HashKept(*file));
  file_ = std::move(file);
  return {};
}

Status IncomingFile::HashKept(const storage::File& file) {
  Mark kept;
  Status read =
      storage::ReadPieces(file, 0, now_.size, [&](std::string_view piece) { return kept.Add(piece), Status(); });
  if (!read && read.error().code != ErrorCode::kCorrupt) return read;
  if (!read || (!kept_md5_.empty() && kept.md5.Hex() != kept_md5_)) return storage::DamagedFile(path_);
  now_ = kept;
  hashed_ = true;
  return {};
}

Status IncomingFile::Append(std::string_view bytes) {
  MANX_TRY(Open());
  unchecked_bytes_ += bytes.size();
  if (unchecked_bytes_ > kRoomCheckBytes) {
    MANX_TRY(workshop_.CheckRoom());
    unchecked_bytes_ = 0;
  }
  MANX_TRY(file_->Write(now_.size, bytes));
  now_.Add(bytes);
  return {};
}

Status IncomingFile::Sync() { return file_ ? file_->Sync() : Status(); }

Result<IncomingFile::Mark> IncomingFile::Here() {
  return Open().map([&] { return now_; });
}

Status IncomingFile::Rewind(const Mark& mark) {
  MANX_TRY(Open());
  now_ = mark;
  return {};
}

void IncomingFile::Forget(std::uint64_t kept_bytes, std::string kept_md5) {
  Close();
  now_.size = kept_bytes;
  kept_md5_ = std::move(kept_md5);
  hashed_ = false;
}

Result<File> IncomingFile::Finish(std::string_view name) {
  MANX_TRY(Open());
  // Bytes past the end are those of a write that failed, was rewound, or came before a crash.
  if (file_->Size() != now_.size) MANX_TRY(file_->Truncate(now_.size));
  MANX_TRY(file_->Sync());
  Buffer head;
  MANX_TRY(file_->Read(0, kSniffedBytes, head));
  MANX_TRY(SaveSums(path_, now_.sums));
  MANX_TRY(storage::SyncFolder(path_.parent_path()));
  Close();
  const Format* format = Sniff(head.view());
  return File::Original(name, path_.filename(), now_.size, Md5(), format == nullptr ? "" : format->mime);
}

}  // namespace manx::media
