#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/work_pool.h"
#include "media/cluster/pacer.h"
#include "postgres/database.h"

namespace manx::media {

// A node's hold on a row of media_jobs or media_uploads. It is renewed for as long as this object lives. Whatever its
// holder writes, it writes in a transaction that finds `token` still in the row.
struct Lease {
  enum class Table { kJobs, kUploads };

  const Table table;
  const std::string id;
  const std::string token;
  const std::function<void()> on_wanted;   // May be null.
  std::atomic<std::int64_t> progress = 0;  // Goes into the row with each renewal.
  std::atomic<bool> lost = false;
  std::atomic<bool> wanted = false;  // It is lost, or another node asks for it.
};

// Renews a node's leases, by the database's clock. Safe to call from any thread.
class Leases {
 public:
  Leases(postgres::Database& database, Duration span, Metrics& metrics);
  ~Leases() { Stop(); }

  void Start();
  void Stop();

  // For a row that has `token` by now.
  std::shared_ptr<Lease> Hold(Lease::Table table, std::string id, std::string token,
                              std::function<void()> on_wanted = nullptr);
  void RenewNow() { pacer_.Wake(); }

  // While the database was away or hung nobody could renew, so after it is back holders get one more span.
  void NoteOutage() { was_away_ = true; }
  // For one thread, when the database has just answered a call that began at `asked`.
  bool MayTakeOver(std::chrono::steady_clock::time_point asked);

  [[nodiscard]] Duration span() const { return span_; }

 private:
  Status Renew(Lease::Table table);

  postgres::Database& database_;
  const Duration span_;
  std::atomic<bool> was_away_ = false;
  std::chrono::steady_clock::time_point patient_until_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<Lease>> held_;
  std::optional<postgres::Connection> connection_;  // Beside the pool, so that a busy node keeps its leases.
  WorkPool callbacks_;
  Pacer pacer_;
};

}  // namespace manx::media
