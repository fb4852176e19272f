#include "storage/log.h"

#include <utility>

#include "base/check.h"
#include "base/logging.h"
#include "storage/log_scan.h"

namespace manx::storage {
namespace {

constexpr std::size_t kKeptBufferBytesMax = std::size_t{4} << 20;

}  // namespace

Log::Log(FileSystem& files, Path folder, LogOptions options)
    : files_(files), folder_(std::move(folder)), options_(options) {}

Result<std::unique_ptr<Log>> Log::Open(FileSystem& files, Path folder, LogOptions options) {
  MANX_TRY(files.CreateFolder(folder));
  MANX_ASSIGN(const auto segments, ListSegments(files, folder));
  std::unique_ptr<Log> log(new Log(files, std::move(folder), options));
  MANX_TRY(segments.empty() ? log->StartSegment() : log->Recover(segments.back()));
  return log;
}

Status Log::Recover(Sequence first) {
  const Path path = SegmentPath(folder_, first);
  MANX_ASSIGN(const Buffer content, files_.ReadWhole(path));
  const std::string_view bytes = content.view();
  MANX_ASSIGN(const WholeFrames whole, ScanSegment(path, bytes, first));
  segment_first_ = first;
  size_ = whole.bytes;
  end_ = whole.end;
  sealed_ = whole.sealed;
  if (size_ < bytes.size()) {
    // The copy is a courtesy: a full disk must not keep the server from starting.
    const bool kept = files_.Replace(folder_ / "torn", bytes.substr(size_)).has_value();
    LogWarning("{} ends with {} bytes of a write that was never acknowledged; they were {}", path.string(),
               bytes.size() - size_, kept ? "moved to the file 'torn' beside it" : "dropped");
  }
  MANX_ASSIGN(segment_, files_.Open(path, Access::kWrite));
  segment_full_ = size_ >= options_.segment_bytes;
  // This also syncs what a killed process wrote and never synced, which reads are about to see.
  return CutToSize();
}

Status Log::StartSegment() {
  MANX_ASSIGN(segment_, files_.Open(SegmentPath(folder_, end_), Access::kWrite));
  segment_first_ = end_;
  size_ = 0;
  sealed_ = true;
  segment_full_ = false;
  return {};
}

Status Log::Roll() {
  MANX_CHECK(staged_.empty());
  if (end_ == segment_first_) return {};
  if (has_debris_) MANX_TRY(CutToSize());
  // A failed start may have left the next file behind, and then no record may follow in this one.
  segment_full_ = true;
  sealed_ = true;
  return StartSegment();
}

void Log::Stage(std::string_view record) {
  MANX_CHECK(!record.empty() && record.size() <= kRecordBytesMax);
  PutFrame(staged_, (segment_full_ ? 0 : size_) + staged_.size(), end_ + staged_count_, end_, record);
  ++staged_count_;
}

Status Log::Commit() {
  // A caller that finds nothing to change is about to say so, and a crash must not bring a failed write back after it.
  if (staged_.empty()) return has_debris_ ? CutToSize() : Status();
  Status written = WriteStaged();
  if (written) {
    size_ += staged_.size();
    end_ += staged_count_;
    sealed_ = false;
    segment_full_ = size_ >= options_.segment_bytes;
  } else if (has_debris_) {
    if (const Status cut = CutToSize(); !cut) LogWarning("{}", cut.error().message);
  }
  staged_count_ = 0;
  staged_.Clear();
  if (staged_.capacity() > kKeptBufferBytesMax) staged_ = Buffer();
  return written;
}

Status Log::WriteStaged() {
  if (has_debris_) MANX_TRY(CutToSize());
  MANX_ASSIGN(const std::uint64_t free_bytes, files_.FreeBytes(folder_));
  if (free_bytes < options_.disk_free_bytes_min) {
    return Fail(ErrorCode::kNoSpace,
                "the disk has {} bytes free, under disk_free_min ({}); writes resume when there is room", free_bytes,
                options_.disk_free_bytes_min);
  }
  if (segment_full_) MANX_TRY(StartSegment());
  has_debris_ = true;
  MANX_TRY(segment_->Write(size_, staged_.view()));
  MANX_TRY(segment_->Sync());
  has_debris_ = false;
  return {};
}

Status Log::CutToSize() {
  MANX_TRY(segment_->Truncate(size_));
  MANX_TRY(segment_->Sync());
  has_debris_ = false;
  return {};
}

void Log::Seal() {
  MANX_CHECK(staged_.empty());
  if (has_debris_ && !CutToSize()) return;
  if (sealed_) return;
  Buffer frame;
  PutFrame(frame, size_, end_, end_, {});
  sealed_ = true;  // One try: the next commit vouches for this one as well.
  has_debris_ = !segment_->Write(size_, frame.view()) || !segment_->Sync();
  if (!has_debris_) size_ += frame.size();
}

}  // namespace manx::storage
