#include "media/files/incoming_file.h"

#include "media/common/formats.h"

namespace manx::media {
namespace {

constexpr std::uint64_t kPieceBytes = 256 << 10;
constexpr std::uint64_t kRoomCheckBytes = 8 << 20;

}  // namespace

Status ReadPieces(const storage::File& file, std::uint64_t begin, std::uint64_t end,
                  const std::function<Status(std::string_view)>& visit) {
  for (Buffer piece; begin < end; begin += piece.size()) {
    piece.Clear();
    MANX_TRY(file.Read(begin, std::min(kPieceBytes, end - begin), piece));
    if (piece.empty()) return Fail(ErrorCode::kCorrupt, "a file has {} of its {} bytes", begin, end);
    MANX_TRY(visit(piece.view()));
  }
  return {};
}

IncomingFile::IncomingFile(const Workshop& workshop, Path path, std::uint64_t kept_bytes)
    : workshop_(workshop), path_(std::move(path)), now_{kept_bytes}, hashed_(kept_bytes == 0) {}

Status IncomingFile::Open() {
  if (file_) return {};
  MANX_TRY(workshop_.CheckRoom());
  MANX_ASSIGN(auto file, workshop_.files.Open(path_, storage::Access::kWrite));
  if (!hashed_) {
    Digest md5("md5");
    MANX_TRY(ReadPieces(*file, 0, now_.size, [&](std::string_view piece) { return md5.Add(piece), Status(); }));
    now_.md5 = md5;
    hashed_ = true;
  }
  file_ = std::move(file);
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
  now_.md5.Add(bytes);
  now_.size += bytes.size();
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

void IncomingFile::Forget(std::uint64_t kept_bytes) {
  Close();
  now_.size = kept_bytes;
  hashed_ = false;
}

Result<File> IncomingFile::Finish(std::string_view name) {
  MANX_TRY(Open());
  // Bytes past the end are those of a write that failed, was rewound, or came before a crash.
  if (file_->Size() != now_.size) MANX_TRY(file_->Truncate(now_.size));
  MANX_TRY(file_->Sync());
  Buffer head;
  MANX_TRY(file_->Read(0, kSniffedBytes, head));
  Close();
  const Format* format = Sniff(head.view());
  return File::Original(name, path_.filename(), now_.size, Hex(now_.md5.Bytes()),
                        format == nullptr ? "" : format->mime);
}

}  // namespace manx::media
