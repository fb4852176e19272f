#include "media/cluster/piece_writer.h"

namespace manx::media {
namespace {

// A smaller piece is sent again with the bytes that follow it, so that small requests do not make countless objects.
constexpr std::uint64_t kPieceBytesMin = 256 << 10;

}  // namespace

PieceWriter::PieceWriter(Backends& backends, Depot::Name file, std::string pending, Fingerprint so_far)
    : backends_(backends),
      file_(std::move(file)),
      pending_(std::move(pending)),
      fingerprint_(std::move(so_far)),
      room_(backends.upload_room) {}

Status PieceWriter::MakeRoom(std::uint64_t bytes) {
  if (room_.Resize(spooled_ + bytes)) return {};
  if (spooled_ >= kPieceBytesMin) {
    MANX_TRY(Send());
    if (room_.Resize(bytes)) return {};
  }
  return Fail(ErrorCode::kOverloaded, "uploads on their way to S3 fill their share of media.scratch_max; try again");
}

Status PieceWriter::OpenSpool() {
  if (spool_) return {};
  const Path path = backends_.workshop.layout.root / RandomToken();
  MANX_ASSIGN(auto spool, backends_.workshop.files.Open(path, storage::Access::kWrite));
  Discard(path);
  if (size() > 0) {
    MANX_ASSIGN(const auto pieces, backends_.depot.PiecesOf(file_));
    if (const Depot::Piece& last = pieces.back(); last.size < kPieceBytesMin) {
      MANX_TRY(MakeRoom(last.size));
      MANX_TRY(backends_.depot.Copy(last, *spool, 0));
      spooled_ = last.size;
    }
  }
  spool_ = std::move(spool);
  return {};
}

Status PieceWriter::Append(std::string_view bytes) {
  if (spooled_ == 0) MANX_TRY(backends_.workshop.CheckRoom());
  MANX_TRY(OpenSpool());
  MANX_TRY(MakeRoom(bytes.size()));
  MANX_TRY(spool_->Write(spooled_, bytes));
  spooled_ += bytes.size();
  fingerprint_.Add(bytes);
  return spooled_ >= Depot::kPieceBytes ? Send() : Status();
}

Status PieceWriter::Send() {
  has_pending_ = true;
  MANX_TRY(backends_.depot.Put({file_.folder, pending_}, size() - spooled_, *spool_, 0, spooled_));
  spooled_ = 0;
  room_.Resize(0);
  return spool_->Truncate(0);
}

Status PieceWriter::Flush() { return spooled_ == 0 ? Status() : Send(); }

Result<File> PieceWriter::Finish(std::string_view name) {
  MANX_TRY(size() == 0 ? OpenSpool().and_then([&] { return Send(); }) : Flush());
  return File::Original(name, file_.name, size(), fingerprint_.Md5(), fingerprint_.Mime());
}

}  // namespace manx::media
