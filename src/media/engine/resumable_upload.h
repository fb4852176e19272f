#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "media/common/fault.h"
#include "media/store/record.h"

namespace manx::media {

class Assembly;

// One tus upload. One writer at a time has the turn, and a later request takes it away. Where the bytes lie is up
// to the subclass. Callers keep the Assembly alive. Safe to call from any thread but an event loop.
class ResumableUpload {
 public:
  using Turn = std::uint64_t;

  struct Writing {
    std::uint64_t offset = 0;
    std::int64_t size = TusUpload::kDeferred;  // Declares that of an upload that had none.
    bool all_or_nothing = false;               // Its bytes count only if it ends with Keep().
    std::function<void()> on_displaced;
  };

  virtual ~ResumableUpload() = default;

  // Displaces any writer, and gives a state that is durable.
  Outcome<TusUpload> Settle();
  [[nodiscard]] virtual bool HasWriter() const;

  Outcome<Turn> Begin(Writing writing);
  Outcome<> Append(Turn turn, std::string_view bytes);
  // Each of these ends the turn. Keep() is for a body that came whole, and Abandon() for any other.
  Outcome<TusUpload> Keep(Turn turn);
  void Abandon(Turn turn);

  Outcome<> Terminate();

 protected:
  ResumableUpload(Assembly& assembly, const TusUpload& saved);

  static Refusal Displaced() { return Refuse(409, "INVALID_FORM_DATA", "a later request has taken this upload over"); }

  // Ends the present turn if `is_wanted` says so.
  void Yield(const std::function<bool()>& is_wanted);

  // These are called one at a time, and the rest only between Acquire() and Release().
  // Takes the upload from whoever else has it, and brings `saved` up to date.
  virtual Outcome<> Acquire(TusUpload& saved) = 0;
  virtual void Release() = 0;
  [[nodiscard]] virtual std::uint64_t Received() const = 0;
  virtual Status Write(std::string_view bytes) = 0;
  // Whether so much has come since `saved` that a crash should not lose it.
  [[nodiscard]] virtual bool IsSaveDue(const TusUpload& saved) const = 0;
  // Makes the bytes durable, and journals `next`.
  virtual Outcome<> Persist(const TusUpload& saved, const TusUpload& next) = 0;
  // Rewind() forgets the bytes since Mark(), which is called when all are saved.
  virtual Status Mark() = 0;
  virtual Status Rewind() = 0;
  // Drops the upload and its bytes.
  virtual Outcome<> Erase() = 0;

 private:
  [[nodiscard]] Outcome<> CheckTurn(Turn turn) const;
  Outcome<> Seize(const std::function<Outcome<>()>& use);
  Outcome<> EndTurn(bool whole);
  Outcome<> Save(bool may_finish);

  Assembly& assembly_;
  mutable std::mutex mutex_;
  TusUpload saved_;
  std::int64_t size_;
  Turn turn_ = 0;
  std::optional<Writing> writing_;
  bool terminated_ = false;
};

}  // namespace manx::media
