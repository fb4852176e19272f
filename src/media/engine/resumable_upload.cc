#include "media/engine/resumable_upload.h"

#include "media/engine/assembly.h"

namespace manx::media {
namespace {

// The most that a crash makes a client send again.
constexpr std::uint64_t kUnsavedBytesMax = 64 << 20;

}  // namespace

ResumableUpload::ResumableUpload(Assembly& assembly, const TusUpload& saved)
    : assembly_(assembly),
      saved_(saved),
      size_(saved.size),
      file_(assembly.workshop(), assembly.folder() / saved.id, saved.offset) {}

bool ResumableUpload::HasWriter() const {
  const std::lock_guard lock(mutex_);
  return writing_.has_value();
}

Outcome<> ResumableUpload::CheckTurn(Turn turn) const {
  if (writing_ && turn == turn_) return {};
  return Refuse(409, "INVALID_FORM_DATA", "a later request has taken this upload over");
}

Outcome<> ResumableUpload::Save(bool may_finish) {
  if (saved_.finished) return {};
  TusUpload next = saved_;
  next.size = size_;
  next.offset = file_.size();
  next.finished = may_finish && std::cmp_equal(next.offset, next.size);
  if (next.finished) {
    MANX_ASSIGN(File file, file_.Finish(next.name));
    file.field = next.field;
    file.tus_id = next.id;
    MANX_TRY(assembly_.SaveTus(next, &file));
  } else if (next.offset != saved_.offset || next.size != saved_.size) {
    if (const Status synced = file_.Sync(); !synced) {
      // The kernel may have dropped the bytes, and would not say so again.
      file_.Forget(saved_.offset);
      return Refusal(synced.error());
    }
    MANX_TRY(assembly_.SaveTus(next));
  }
  saved_ = std::move(next);
  return {};
}

Outcome<> ResumableUpload::EndTurn(bool whole) {
  writing_.reset();
  if (const auto start = std::exchange(start_, std::nullopt); start && !whole) {
    MANX_TRY(file_.Rewind(*start));
    MANX_TRY(assembly_.AdvanceTus(saved_.id, file_.size()));
  }
  Outcome<> saved = Save(true);
  file_.Close();
  return saved;
}

Outcome<> ResumableUpload::Displace() {
  if (terminated_) return Refuse(404, "SERVER_404", "the upload was terminated");
  if (writing_) writing_->on_displaced();
  return EndTurn(false);
}

Outcome<TusUpload> ResumableUpload::Settle() {
  const std::lock_guard lock(mutex_);
  MANX_TRY(Displace());
  return saved_;
}

Outcome<ResumableUpload::Turn> ResumableUpload::Begin(Writing writing) {
  const std::lock_guard lock(mutex_);
  MANX_TRY(Displace());
  if (writing.offset != saved_.offset) {
    return Refuse(409, "INVALID_FORM_DATA", "Upload-Offset is {}, and the upload stands at {}", writing.offset,
                  saved_.offset);
  }
  if (writing.size != TusUpload::kDeferred && writing.size != size_) {
    if (size_ != TusUpload::kDeferred || std::cmp_less(writing.size, saved_.offset)) {
      return Refuse("INVALID_FORM_DATA", "Upload-Length cannot change, or be less than what has come");
    }
    size_ = writing.size;
    if (auto declared = Save(false); !declared) return size_ = saved_.size, Refusal(declared.error());
  }
  if (writing.all_or_nothing && !saved_.finished) {
    MANX_ASSIGN(start_, file_.Here());
  }
  writing_ = std::move(writing);
  return ++turn_;
}

Outcome<> ResumableUpload::Append(Turn turn, std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  MANX_TRY(CheckTurn(turn));
  const std::uint64_t end = file_.size() + bytes.size();
  if (size_ != TusUpload::kDeferred && std::cmp_greater(end, size_)) {
    return Refuse(413, "MAX_SIZE_EXCEEDED", "the body goes past Upload-Length, which is {}", size_);
  }
  MANX_TRY(assembly_.AdvanceTus(saved_.id, end));
  MANX_TRY(file_.Append(bytes));
  return !start_ && end - saved_.offset >= kUnsavedBytesMax ? Save(false) : Outcome<>();
}

Outcome<TusUpload> ResumableUpload::Keep(Turn turn) {
  const std::lock_guard lock(mutex_);
  MANX_TRY(CheckTurn(turn));
  MANX_TRY(EndTurn(true));
  return saved_;
}

void ResumableUpload::Abandon(Turn turn) {
  const std::lock_guard lock(mutex_);
  // The next request meets any failure again, and reports it.
  if (CheckTurn(turn)) std::ignore = EndTurn(false);
}

Outcome<> ResumableUpload::Terminate() {
  const std::lock_guard lock(mutex_);
  MANX_TRY(Displace());
  if (saved_.finished)
    return Refuse(403, "SERVER_403", "the upload has finished and its steps have begun; cancel the Assembly instead");
  MANX_TRY(assembly_.DropTus(saved_.id));
  terminated_ = true;
  Discard(assembly_.folder() / saved_.id);
  return {};
}

}  // namespace manx::media
