// A node's copy of a running Assembly whose journal lies in PostgreSQL. Any node may change it: a transaction locks its
// row, replays the entries that this copy lacks, and commits the new entries together with the jobs that they open.
// Outside such a transaction the copy holds only what is committed.
#pragma once

#include "media/cluster/backends.h"
#include "media/engine/assembly.h"
#include "media/engine/batches.h"

namespace manx::media {

class SharedAssembly final : public Assembly {
 public:
  // What a claimed batch is run with.
  struct Run {
    std::vector<Job> jobs;
    Bench bench;
  };

  // What it came to.
  struct Yield {
    std::vector<Product> products;
    std::vector<std::string> warnings;
    std::vector<std::pair<std::string, std::string>> stored;  // Blobs, and their names among the stored files.
  };

  // A job's progress is reported in these parts.
  static constexpr double kProgressParts = 1000;

  using Statements = std::function<Outcome<>(postgres::Connection&)>;
  using OnEnd = std::function<void(const Record&)>;

  // `on_end` is called when this node has ended it.
  SharedAssembly(Backends& backends, Order order, Plan steps, OnEnd on_end);
  // Null when it is not running.
  static Outcome<std::shared_ptr<SharedAssembly>> Load(Backends& backends, const std::string& key, OnEnd on_end);

  // Starts it on a claimed id, if `admit` agrees within the transaction.
  Outcome<> Launch(const Opening& opening, const Statements& admit);
  // The same with the journal that it had on one machine.
  Outcome<> Import(const std::vector<Json>& entries);

  // Catches up with the other nodes, and tells the audience.
  Status Refresh();
  [[nodiscard]] bool HasAudience() const;

  // For SharedUpload. `fenced` runs first in the transaction, and `then` if the entry is written.
  Outcome<> SaveHeldTus(const TusUpload& upload, const File* file, const Statements& fenced, const Statements& then);
  Outcome<> DropHeldTus(const std::string& id, const Statements& fenced);
  [[nodiscard]] Outcome<TusUpload> TusOf(const std::string& id) const;

  // Nothing when the batch is no longer open.
  [[nodiscard]] std::optional<Run> RunOf(const Ticket& ticket, Path folder, Stock& stock) const;
  // Says whether the lease was still ours; otherwise it changes nothing.
  Outcome<bool> Finish(const Ticket& ticket, std::span<const Job> jobs, const Yield& yield);
  Outcome<> DoChore(const Ticket& ticket);

 private:
  struct OpenJob {
    std::string original_id;
    double done = 0;
  };

  Outcome<> Change(const Edit& edit) override;
  Status Journal(const std::vector<Json>& entries) override;
  void Dispatch() override;
  Status Retire() override { return {}; }  // The commit does it.
  std::shared_ptr<ResumableUpload> NewResumable(const TusUpload& saved) override;
  [[nodiscard]] Status CheckStorage(std::uint64_t /*bytes*/) const override { return {}; }

  // `is_new` is for the first, which has nothing to catch up with, and which commits nothing if `edit` fails.
  Outcome<> Transact(const Statements& edit, bool is_new = false);
  Status CatchUp(const postgres::Rows& news);
  Status Flush(postgres::Connection& connection, bool form_was_open);
  void RollBack();
  void Publish();
  void CountNews(const std::vector<Batch>& batches);
  void CountProgress(const std::string& job_key, double done);
  [[nodiscard]] Task TaskOf(const Batch& batch) const;

  Backends& backends_;
  const OnEnd on_end_;
  std::vector<std::string> entries_;   // The journal, to go back to when a transaction fails.
  std::size_t committed_ = 0;          // Of those.
  std::vector<std::string> finished_;  // This and the next have not been counted yet.
  std::vector<Batch> opened_;
  std::map<std::string, OpenJob> open_;
};

}  // namespace manx::media
