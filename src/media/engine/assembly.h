// A running Assembly: the rules by which it changes. Each change is durable in its journal before anyone is told of
// it, so after a crash it goes on from the last thing that anyone was told. A job that was running is run again; its
// result counts once, when it is journalled. Where the journal lies and who runs the jobs is up to the subclass.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "media/engine/audience.h"
#include "media/engine/instructions.h"
#include "media/engine/ledger.h"
#include "media/jobs/runner.h"

namespace manx::media {

class ResumableUpload;

// Safe to call from any thread but an event loop, since every call may wait for a disk or a database.
class Assembly : public std::enable_shared_from_this<Assembly> {
 public:
  // What is known when an Assembly starts. `expected_tus_uploads` is absent while its form is still being read.
  struct Opening {
    Json fields;
    std::vector<File> uploads;
    std::optional<std::size_t> expected_tus_uploads;
  };

  virtual ~Assembly() = default;

  // These fail with the Assembly's own end once it has one. Passing a limit ends it.
  Outcome<> CheckRoom(std::size_t files, std::uint64_t bytes);
  Outcome<> AddUpload(const File& file);
  Outcome<> CloseForm(const Json& fields, std::size_t expected_tus_uploads);

  // For ResumableUpload. `file` comes with the last call.
  Outcome<> SaveTus(const TusUpload& upload, const File* file = nullptr);
  Outcome<> AdvanceTus(const std::string& id, std::uint64_t offset);
  Outcome<> DropTus(const std::string& id);
  // Stops waiting for the uploads that were dropped this long ago, unless others have taken their places.
  static constexpr std::chrono::seconds kReplacementWait{10};
  void ForgoTus();
  // The id of an unfinished upload that `upload` starts afresh, as one more than is expected; or empty.
  [[nodiscard]] std::string UploadRepeatedBy(const TusUpload& upload) const;
  // Null when there is none.
  std::shared_ptr<ResumableUpload> Resumable(const std::string& id);

  // Has no effect on an Assembly that has ended, but to try again to retire it.
  Outcome<> End(const Fault& reason);

  [[nodiscard]] const Order& order() const { return order_; }
  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] Record Snapshot() const;
  [[nodiscard]] int Percent() const;

  // False, and no call will come, unless the uploads are in and the steps are running.
  bool AwaitEnd(const std::shared_ptr<std::function<void()>>& on_end);
  Result<std::shared_ptr<net::EventChannel>> Subscribe(const Viewer& viewer, std::size_t seen);

 protected:
  using Edit = std::function<Outcome<>()>;

  Assembly(Workshop& home, Order order, Plan steps);

  static Fault FormWasCut() { return {std::string(kAborted), "The server stopped while the form was being sent."}; }

  // Runs `edit` with the mutex held, on the latest state, while nobody else changes that. What an edit has written
  // counts even if it then fails.
  virtual Outcome<> Change(const Edit& edit) = 0;

  // All that follows is called with the mutex held.
  virtual Status Journal(const std::vector<Json>& entries) = 0;
  // Hands out the jobs that have come up.
  virtual void Dispatch() = 0;
  // Keeps the record of an Assembly that has ended. It is called again after a failure.
  virtual Status Retire() = 0;
  virtual std::shared_ptr<ResumableUpload> NewResumable(const TusUpload& saved) = 0;
  // Whether there is storage for an upload of so many bytes.
  [[nodiscard]] virtual Status CheckStorage(std::uint64_t bytes) const = 0;

  Outcome<> Begin(const Opening& opening);
  Outcome<> Write(std::vector<Json> entries);
  Outcome<> WriteTus(const TusUpload& upload, const File* file);
  Outcome<> WriteDrop(const std::string& id);
  Outcome<> WriteForgone();
  // Fails only if the products could not be journalled.
  Outcome<> Conclude(std::span<const Job> jobs, std::vector<Product> products,
                     const std::vector<std::string>& warnings);
  void Advance();
  Status EndNow(const Fault& reason);
  [[nodiscard]] Outcome<> CheckRunning() const;
  // Without its callbacks.
  [[nodiscard]] Bench BenchAt(Path folder, Stock& stock) const;
  // Passes on what is new, which must be durable.
  void Tell();

  Workshop& workshop;
  const Plan plan;
  mutable std::mutex mutex;
  std::unique_ptr<Ledger> ledger;
  Audience audience;

 private:
  Outcome<> WriteAndAdvance(const Json& entry);
  Outcome<> Enforce(Outcome<> limit);

  const Order order_;
  const std::string key_;
  std::atomic<bool> ended_ = false;
  std::map<std::string, std::shared_ptr<ResumableUpload>> resumables_;
};

}  // namespace manx::media
