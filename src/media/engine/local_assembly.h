#pragma once

#include <deque>
#include <set>

#include "media/engine/assembly.h"
#include "media/engine/batches.h"
#include "storage/log.h"

namespace manx::media {

// An Assembly of one machine: its journal and files lie in a folder, and its jobs go to the machine's own lanes.
class LocalAssembly final : public Assembly, private Stock {
 public:
  struct Home {
    Workshop& workshop;
    Runner& runner;
    // Keeps an ended Assembly's record for good. It is called again after a failure.
    std::function<Status(const Record&)> retire;
  };

  // For both, nothing runs until Resume().
  static Outcome<std::shared_ptr<LocalAssembly>> Create(const Home& home, Instructions instructions,
                                                        const Opening& opening);
  // Null for a folder in which no Assembly had begun.
  static Result<std::shared_ptr<LocalAssembly>> Restore(const Home& home, const std::string& key);
  void Resume();
  // For a stop: later damage to the journal's last entry is then not taken for a crash.
  void Seal();

  // Use Create() or Restore().
  LocalAssembly(const Home& home, Order order, Plan steps, std::unique_ptr<storage::Log> journal);

 private:
  Outcome<> Change(const Edit& edit) override;
  Status Journal(const std::vector<Json>& entries) override;
  void Dispatch() override;
  Status Retire() override;
  std::shared_ptr<ResumableUpload> NewResumable(const TusUpload& saved) override;
  [[nodiscard]] Status CheckStorage(std::uint64_t bytes) const override { return workshop.CheckRoom(bytes); }

  Result<bool> Recall(const std::string& blob) override;
  Status Keep(const File& file, const std::string& blob) override;
  Status Store(const std::string& blob, const std::string& name) override;

  void RunBatch(const Batch& batch);
  // These three run without the mutex. No job reads a damaged file, and each new one gets its checksums.
  [[nodiscard]] std::vector<Product> RunChecked(Bench bench, std::span<const Job> jobs) const;
  Status CheckInputs(std::span<const Job> jobs) const;
  Status SumProducts(std::span<const Job> jobs, std::span<const Product> products) const;
  void DiscardUntold();

  const Home& home_;
  const Path folder_;
  std::unique_ptr<storage::Log> journal_;  // Null once it is retired.
  std::set<std::string> untold_;  // Stored files whose URLs nobody will learn, so that nobody could delete them.
  std::array<std::deque<Batch>, kLanes> ready_;
  std::array<std::size_t, kLanes> running_{};
};

// All that `journal` holds.
Result<std::vector<Json>> ReadEntries(storage::FileSystem& files, const storage::Log& journal);

}  // namespace manx::media
