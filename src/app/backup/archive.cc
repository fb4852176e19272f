#include "app/backup/archive.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"

namespace manx::app {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{256} << 10;
constexpr std::size_t kHeadBytes = sizeof(std::uint32_t) + sizeof(std::uint64_t);
constexpr std::size_t kNameBytesMax = 4096;

void PutHead(Buffer& out, std::string_view name, std::uint64_t size) {
  PutFixed(out, static_cast<std::uint32_t>(name.size()));
  PutFixed(out, size);
  out.Append(name);
}

}  // namespace

ArchiveSource::ArchiveSource(std::unique_ptr<storage::Snapshot> snapshot)
    : snapshot_(std::move(snapshot)), size_(kHeadBytes) {
  for (const auto& [name, link, size] : snapshot_->entries()) size_ += kHeadBytes + name.size() + size + kSumHexBytes;
}

Result<Buffer> ArchiveSource::Next() {
  Buffer piece;
  while (snapshot_ && piece.size() < kPieceBytes) MANX_TRY(Advance(piece));
  return piece;
}

Status ArchiveSource::Advance(Buffer& piece) {
  if (entry_ == snapshot_->entries().size()) {
    PutHead(piece, "", 0);
    snapshot_.reset();
    return {};
  }
  const auto& [name, link, size] = snapshot_->entries()[entry_];
  if (!file_) {
    PutHead(piece, name, size);
    MANX_ASSIGN(file_, storage::MachineFiles().Open(link, storage::Access::kRead));
  }
  const std::size_t start = piece.size();
  const std::size_t count = std::min(kPieceBytes, size - offset_);
  if (const Status read = file_->Read(offset_, count, piece); !read) return Within(name, read.error());
  piece.Append(std::string(start + count - piece.size(), '\0'));
  hash_.Add(piece.view().substr(start));
  offset_ += count;
  if (offset_ < size) return {};
  piece.Append(std::exchange(hash_, NewSum()).Hex());
  file_.reset();
  offset_ = 0;
  ++entry_;
  return {};
}

Status ArchiveSink::Take(std::string_view piece) {
  while (!piece.empty()) {
    if (part_ == Part::kEnd) return Fail(ErrorCode::kCorrupt, "the reply goes on after the backup's end");
    const std::string_view bytes = piece.substr(0, bytes_left_);
    piece.remove_prefix(bytes.size());
    bytes_left_ -= bytes.size();
    if (part_ == Part::kBytes) {
      MANX_TRY(folder_.Append(bytes));
    } else {
      text_ += bytes;
    }
    while (bytes_left_ == 0 && part_ != Part::kEnd) MANX_TRY(EndPart());
  }
  return {};
}

Status ArchiveSink::EndPart() {
  const std::string text = std::exchange(text_, {});
  if (part_ == Part::kHead) {
    ByteReader head(text);
    const auto name_bytes = head.Fixed<std::uint32_t>();
    size_ = head.Fixed<std::uint64_t>();
    if (name_bytes > kNameBytesMax) return Fail(ErrorCode::kCorrupt, "the reply is not a backup of Manx");
    Expect(name_bytes == 0 ? Part::kEnd : Part::kName, name_bytes);
  } else if (part_ == Part::kName) {
    name_ = text;
    MANX_TRY(folder_.BeginFile(name_));
    Expect(Part::kBytes, size_);
  } else if (part_ == Part::kBytes) {
    Expect(Part::kHash, kSumHexBytes);
  } else {
    MANX_ASSIGN(sums_[name_], folder_.EndFile());
    if (sums_[name_] != text) return Fail(ErrorCode::kCorrupt, "{} was damaged on its way here", name_);
    Expect(Part::kHead, kHeadBytes);
  }
  return {};
}

void ArchiveSink::Expect(Part part, std::uint64_t bytes) {
  part_ = part;
  bytes_left_ = bytes;
}

Result<Sums> ArchiveSink::Finish() const {
  if (part_ != Part::kEnd || !sums_.contains("FORMAT"))
    return Fail(ErrorCode::kCorrupt, "the reply is not a whole backup of Manx");
  return sums_;
}

}  // namespace manx::app
