#include "media/engine/resumable_upload.h"

#include "media/engine/assembly.h"

namespace manx::media {

ResumableUpload::ResumableUpload(Assembly& assembly, const TusUpload& saved)
    : assembly_(assembly), saved_(saved), size_(saved.size) {}

bool ResumableUpload::HasWriter() const {
  const std::lock_guard lock(mutex_);
  return writing_.has_value();
}

Outcome<> ResumableUpload::CheckTurn(Turn turn) const {
  if (writing_ && turn == turn_) return {};
  return Displaced();
}

Outcome<> ResumableUpload::Save(bool may_finish) {
  if (saved_.finished) return {};
  TusUpload next = saved_;
  next.size = size_;
  next.offset = Received();
  next.finished = may_finish && std::cmp_equal(next.offset, next.size);
  if (next.finished || next.offset != saved_.offset || next.size != saved_.size) MANX_TRY(Persist(saved_, next));
  saved_ = std::move(next);
  return {};
}

Outcome<> ResumableUpload::EndTurn(bool whole) {
  const bool rewinds = std::exchange(writing_, std::nullopt)->all_or_nothing && !whole && !saved_.finished;
  const auto save = [&]() -> Outcome<> {
    if (rewinds) {
      MANX_TRY(Rewind());
      MANX_TRY(assembly_.AdvanceTus(saved_.id, Received()));
    }
    return Save(true);
  };
  Outcome<> saved = save();
  Release();
  return saved;
}

// Displaces any writer, and calls `use` on a state that is durable. The upload stays acquired if that starts a turn.
Outcome<> ResumableUpload::Seize(const std::function<Outcome<>()>& use) {
  if (terminated_) return Refuse(404, "SERVER_404", "the upload was terminated");
  if (writing_) {
    writing_->on_displaced();
    // A conflict says that another node has displaced it already.
    if (auto ended = EndTurn(false); !ended && ended.error().http_status != 409) return ended;
  }
  MANX_TRY(Acquire(saved_));
  size_ = saved_.size;
  Outcome<> outcome = Save(true).and_then(use);
  if (!writing_) Release();
  return outcome;
}

void ResumableUpload::Yield(const std::function<bool()>& is_wanted) {
  const std::lock_guard lock(mutex_);
  if (!writing_ || !is_wanted()) return;
  writing_->on_displaced();
  std::ignore = EndTurn(false);
}

Outcome<TusUpload> ResumableUpload::Settle() {
  const std::lock_guard lock(mutex_);
  MANX_TRY(Seize([] { return Outcome<>(); }));
  return saved_;
}

Outcome<ResumableUpload::Turn> ResumableUpload::Begin(Writing writing) {
  const std::lock_guard lock(mutex_);
  MANX_TRY(Seize([&]() -> Outcome<> {
    if (writing.offset != saved_.offset) {
      return Refuse(409, "INVALID_FORM_DATA", "Upload-Offset is {}, and the upload stands at {}", writing.offset,
                    saved_.offset);
    }
    if (writing.size != TusUpload::kDeferred && writing.size != size_) {
      if (size_ != TusUpload::kDeferred || std::cmp_less(writing.size, saved_.offset)) {
        return Refuse("INVALID_FORM_DATA", "Upload-Length cannot change, or be less than what has come");
      }
      size_ = writing.size;
      MANX_TRY(Save(false));
    }
    if (writing.all_or_nothing && !saved_.finished) MANX_TRY(Mark());
    writing_ = std::move(writing);
    return {};
  }));
  return ++turn_;
}

Outcome<> ResumableUpload::Append(Turn turn, std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  MANX_TRY(CheckTurn(turn));
  const std::uint64_t end = Received() + bytes.size();
  if (size_ != TusUpload::kDeferred && std::cmp_greater(end, size_)) {
    return Refuse(413, "MAX_SIZE_EXCEEDED", "the body goes past Upload-Length, which is {}", size_);
  }
  MANX_TRY(assembly_.AdvanceTus(saved_.id, end));
  MANX_TRY(Write(bytes));
  return !writing_->all_or_nothing && IsSaveDue(saved_) ? Save(false) : Outcome<>();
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
  return Seize([&]() -> Outcome<> {
    if (saved_.finished)
      return Refuse(403, "SERVER_403", "the upload has finished and its steps have begun; cancel the Assembly instead");
    MANX_TRY(Erase());
    terminated_ = true;
    return {};
  });
}

}  // namespace manx::media
