// A running Assembly. Each change is synced to its journal and only then applied, so after a crash it goes on from the
// last thing that anyone was told. A job that was running is run again; its result counts once, when it is journalled.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>

#include "media/engine/audience.h"
#include "media/engine/instructions.h"
#include "media/engine/ledger.h"
#include "media/jobs/runner.h"
#include "storage/log.h"

namespace manx::media {

class ResumableUpload;

// Safe to call from any thread but an event loop, since every call may wait for the disk.
class Assembly : public std::enable_shared_from_this<Assembly> {
 public:
  struct Home {
    Workshop& workshop;
    Runner& runner;
    // Keeps an ended Assembly's record for good. It is called again after a failure.
    std::function<Status(const Record&)> retire;
  };

  // What is known when an Assembly starts. `expected_tus_uploads` is absent while its form is still being read.
  struct Opening {
    Json fields;
    std::vector<File> uploads;
    std::optional<std::size_t> expected_tus_uploads;
  };

  // For both, nothing runs until Resume().
  static Outcome<std::shared_ptr<Assembly>> Create(const Home& home, Instructions instructions, const Opening& opening);
  // Null for a folder in which no Assembly had begun.
  static Result<std::shared_ptr<Assembly>> Restore(const Home& home, const std::string& key);
  void Resume();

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
  Status End(const Fault& reason);

  [[nodiscard]] const Order& order() const { return ledger_.record().order; }
  [[nodiscard]] const Path& folder() const { return folder_; }
  [[nodiscard]] const Workshop& workshop() const { return home_.workshop; }
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] Record Snapshot() const;
  [[nodiscard]] int Percent() const;

  // False, and no call will come, unless the uploads are in and the steps are running.
  bool AwaitEnd(const std::shared_ptr<std::function<void()>>& on_end);
  Result<std::shared_ptr<net::EventChannel>> Subscribe(const Viewer& viewer, std::size_t seen);

  // Use Create() or Restore().
  Assembly(const Home& home, Order order, Plan plan, std::unique_ptr<storage::Log> journal);

 private:
  struct Batch {
    std::vector<std::string> keys;
    std::string original_id;
  };

  // All of these but RunBatch() are called with the mutex held.
  Outcome<> Write(std::vector<Json> entries);
  Outcome<> WriteAndAdvance(const Json& entry);
  Outcome<> Enforce(Outcome<> limit);
  [[nodiscard]] Outcome<> CheckRunning() const;
  void Advance();
  void QueueNewJobs();
  void RunBatch(Lane lane, const Batch& batch);
  void Conclude(std::span<const Job> jobs, std::vector<Product> products, const std::vector<std::string>& warnings);
  Status EndNow(const Fault& reason);

  const Home& home_;
  const Path folder_;
  std::atomic<bool> ended_ = false;
  mutable std::mutex mutex_;
  std::unique_ptr<storage::Log> journal_;  // Null once it is retired.
  Ledger ledger_;
  Audience audience_;
  std::array<std::deque<Batch>, kLanes> ready_;
  std::array<std::size_t, kLanes> running_{};
  std::map<std::string, std::shared_ptr<ResumableUpload>> resumables_;
};

}  // namespace manx::media
