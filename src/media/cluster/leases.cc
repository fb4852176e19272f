#include "media/cluster/leases.h"

#include <map>

namespace manx::media {
namespace {

using postgres::Value;

// Renewals also carry progress, and tell a job that it is no longer needed.
constexpr Duration kRenewalPauseMax = std::chrono::milliseconds(500);
constexpr std::size_t kCallbackThreads = 4;

}  // namespace

// Each lease calls back at most once, which bounds the queue.
Leases::Leases(postgres::Database& database, Duration span, Metrics& metrics)
    : database_(database), span_(span), callbacks_("media-yields", kCallbackThreads, SIZE_MAX, metrics) {}

void Leases::Start() {
  pacer_.Start("media-leases", std::min(span_ / 4, kRenewalPauseMax), [this] {
    if (Renew(Lease::Table::kJobs) && Renew(Lease::Table::kUploads)) return;
    connection_.reset();
    NoteOutage();
  });
}

void Leases::Stop() {
  pacer_.Stop();
  callbacks_.Stop();
}

std::shared_ptr<Lease> Leases::Hold(Lease::Table table, std::string id, std::string token,
                                    std::function<void()> on_wanted) {
  auto lease = std::make_shared<Lease>(table, std::move(id), std::move(token), std::move(on_wanted));
  const std::lock_guard lock(mutex_);
  held_.push_back(lease);
  return lease;
}

bool Leases::MayTakeOver(std::chrono::steady_clock::time_point asked) {
  const auto now = std::chrono::steady_clock::now();
  if (was_away_.exchange(false) || now - asked > span_ / 2) patient_until_ = now + span_;
  return now > patient_until_;
}

Status Leases::Renew(Lease::Table table) {
  std::vector<std::shared_ptr<Lease>> leases;
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(held_, [&](const std::weak_ptr<Lease>& each) {
      auto lease = each.lock();
      if (!lease || lease->lost) return true;
      if (lease->table == table) leases.push_back(std::move(lease));
      return false;
    });
  }
  if (leases.empty()) return {};
  std::vector<std::string> ids;
  std::vector<std::string> tokens;
  std::vector<std::int64_t> progress;
  for (const auto& lease : leases) {
    ids.push_back(lease->id);
    tokens.push_back(lease->token);
    progress.push_back(lease->progress);
  }
  // A row that is locked is about to change anyway, and waiting for it could deadlock.
  const bool is_upload = table == Lease::Table::kUploads;
  const std::string sql = fmt::format(R"sql(
      WITH held (id, lease, now_at) AS (SELECT * FROM unnest($1, $2, $3)),
           unlocked AS (SELECT id, now_at FROM {0} JOIN held USING (id, lease) FOR NO KEY UPDATE OF {0} SKIP LOCKED),
           renewed AS (UPDATE {0} SET due = now() + $4 * interval '1 us', progress = now_at
                       FROM unlocked WHERE {0}.id = unlocked.id)
      SELECT lease, {1} FROM {0} JOIN held USING (id, lease))sql",
                                      is_upload ? "media_uploads" : "media_jobs", is_upload ? "wanted" : "false");
  if (!connection_ || !connection_->IsReusable()) {
    MANX_ASSIGN(connection_, database_.Connect());
  }
  MANX_ASSIGN(const auto rows, connection_->Run(sql, {Value::TextList(ids), Value::TextList(tokens),
                                                      Value::IntList(progress), span_.count()}));
  std::map<std::string_view, bool> wanted;
  for (std::size_t row = 0; row < rows.size(); ++row) wanted[rows.Text(row, 0)] = rows.Bool(row, 1);
  for (const auto& lease : leases) {
    lease->lost = !wanted.contains(lease->token);
    if ((lease->lost || wanted[lease->token]) && !lease->wanted.exchange(true) && lease->on_wanted)
      std::ignore = callbacks_.Submit(lease->on_wanted);
  }
  return {};
}

}  // namespace manx::media
