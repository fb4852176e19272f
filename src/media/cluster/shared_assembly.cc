#include "media/cluster/shared_assembly.h"

#include <set>

#include "base/clock.h"
#include "media/cluster/records.h"
#include "media/cluster/shared_upload.h"
#include "media/cluster/tables.h"
#include "media/robots/search_index.h"

namespace manx::media {
namespace {

using postgres::Connection;
using postgres::Value;

// One statement, so that all of it is of one moment.
enum class News { kRow, kEntry, kUpload, kJob };
constexpr const char* kNews = R"sql(
    SELECT 0, created, record FROM media_assemblies WHERE key = $1 AND type IS NOT NULL
    UNION ALL SELECT 1, number, entry FROM media_entries WHERE key = $1 AND number >= $2
    UNION ALL SELECT 2, CASE WHEN lease IS NOT NULL AND due > now() THEN greatest(saved, progress) ELSE saved END, id
              FROM media_uploads WHERE key = $1
    UNION ALL SELECT 3, progress, what FROM media_jobs WHERE key = $1 AND lease IS NOT NULL AND progress > 0
    ORDER BY 1, 2)sql";

Failure Damaged(const std::exception& exception) {
  return Fail(ErrorCode::kCorrupt, "an Assembly's journal is damaged: {}", exception.what());
}

}  // namespace

SharedAssembly::SharedAssembly(Backends& backends, Order order, Plan steps, OnEnd on_end)
    : Assembly(backends.workshop, std::move(order), std::move(steps)),
      backends_(backends),
      on_end_(std::move(on_end)) {}

Outcome<std::shared_ptr<SharedAssembly>> SharedAssembly::Load(Backends& backends, const std::string& key,
                                                              OnEnd on_end) {
  MANX_ASSIGN(const auto first,
              backends.database.Run("SELECT entry FROM media_entries WHERE key = $1 AND number = 0", {key}));
  if (first.empty()) return nullptr;
  Order order;
  try {
    order = Json::parse(first.Text(0, 0)).at("begin");
  } catch (const Json::exception& exception) {
    return Refusal(Damaged(exception).value());
  }
  MANX_ASSIGN(Plan steps, Instructions::RecallPlan(backends.workshop, order));
  return std::make_shared<SharedAssembly>(backends, std::move(order), std::move(steps), std::move(on_end));
}

Status SharedAssembly::CatchUp(const postgres::Rows& news) {
  if (ledger->record().ended != 0) return {};
  if (news.empty() || news.Int(0, 0) != 0 || news.Int(0, 1) != order().created) {
    // It has ended and even expired since the last look.
    ledger->End({"ASSEMBLY_EXPIRED", "the Assembly's status has expired"}, Micros(Clock::MachineTime()));
    return {};
  }
  if (!news.IsNull(0, 2)) {
    MANX_ASSIGN(Record ended, ParseRecord(news.Text(0, 2)));
    ledger->Adopt(std::move(ended));
    return {};
  }
  try {
    std::size_t row = 1;
    for (; row < news.size() && static_cast<News>(news.Int(row, 0)) == News::kEntry; ++row) {
      // Another thread may have brought it in since the question was asked.
      if (std::cmp_less(news.Int(row, 1), committed_)) continue;
      const Json entry = Json::parse(news.Text(row, 2));
      ledger->Apply(entry);
      if (entry.contains("finish")) finished_.push_back(entry["finish"]);
      entries_.emplace_back(news.Text(row, 2));
      ++committed_;
    }
    CountNews(TakeBatches(*ledger));
    for (; row < news.size(); ++row) {
      const std::string text(news.Text(row, 2));
      if (static_cast<News>(news.Int(row, 0)) == News::kJob) {
        for (const Json& job_key : Json::parse(text))
          CountProgress(job_key, static_cast<double>(news.Int(row, 1)) / kProgressParts);
      } else if (TusUpload* upload = ledger->FindTus(text); upload != nullptr && !upload->finished) {
        upload->offset = static_cast<std::uint64_t>(news.Int(row, 1));
      }
    }
  } catch (const Json::exception& exception) {
    return Damaged(exception);
  }
  return {};
}

void SharedAssembly::CountProgress(const std::string& job_key, double done) {
  const auto found = open_.find(job_key);
  if (found == open_.end() || done <= found->second.done) return;
  audience.Count(found->second.original_id, 0, done - std::exchange(found->second.done, done));
}

void SharedAssembly::CountNews(const std::vector<Batch>& batches) {
  for (const Batch& batch : batches) {
    for (const std::string& job_key : batch.keys) {
      if (open_.emplace(job_key, OpenJob{batch.original_id}).second) audience.Count(batch.original_id, 1, 0);
    }
  }
  for (const std::string& job_key : std::exchange(finished_, {})) {
    CountProgress(job_key, 1);
    open_.erase(job_key);
  }
}

void SharedAssembly::Publish() {
  if (!ended() && ledger->record().code == kCompleted) {
    // This copy may have seen none of the jobs, or not their ends.
    for (const auto& [job_key, job] : open_) CountProgress(job_key, 1);
    for (const File& upload : ledger->record().uploads) audience.Count(upload.id, 1, 1);
    audience.Count("", 1, 1);
  }
  Tell();
}

Status SharedAssembly::Refresh() {
  // Without the mutex, so that requests do not wait in line for a database that hangs.
  std::unique_lock lock(mutex);
  const std::size_t known = committed_;
  lock.unlock();
  MANX_ASSIGN(const auto news, backends_.database.Run(kNews, {key(), known}));
  lock.lock();
  MANX_TRY(CatchUp(news));
  Publish();
  return {};
}

Outcome<> SharedAssembly::Transact(const Statements& edit, bool is_new) {
  const std::lock_guard lock(mutex);
  Outcome<> outcome;
  bool was_running = false;
  const Status committed = backends_.database.Transact([&](Connection& connection) -> Status {
    MANX_TRY(LockAssembly(connection, key()));
    if (!is_new) {
      MANX_ASSIGN(const auto news, connection.Run(kNews, {key(), committed_}));
      MANX_TRY(CatchUp(news));
    }
    was_running = ledger->record().ended == 0;
    const bool form_was_open = ledger->form_is_open();
    outcome = edit(connection);
    if (!outcome && is_new) return Fail(ErrorCode::kInvalidArgument, "it was refused");
    return was_running ? Flush(connection, form_was_open) : Status();
  });
  if (!committed) {
    if (was_running) RollBack();
    if (!outcome && is_new) return outcome;
    return is_new && committed.error().code == ErrorCode::kConflict ? Engine::NonceIsUsed()
                                                                    : Refusal(committed.error());
  }
  committed_ = entries_.size();
  CountNews(std::exchange(opened_, {}));
  if (was_running && ledger->record().ended != 0 && on_end_) on_end_(ledger->record());
  Publish();
  return outcome;
}

Status SharedAssembly::Flush(Connection& connection, bool form_was_open) {
  const Record& record = ledger->record();
  if (record.ended != 0) {
    MANX_TRY(SaveEnd(connection, record));
    return connection.Notify(kChannel, (record.deliveries.empty() ? kChanged : kJobsCame) + key());
  }
  if (entries_.size() == committed_) return {};
  MANX_TRY(SaveRecord(connection, record));
  MANX_TRY(
      connection.Run("INSERT INTO media_entries SELECT $1, $2 + number - 1, entry "
                     "FROM unnest($3) WITH ORDINALITY AS added (entry, number)",
                     {key(), committed_, Value::TextList(std::span(entries_).subspan(committed_))}));
  std::vector<Task> tasks;
  tasks.reserve(opened_.size());
  for (const Batch& batch : opened_) tasks.push_back(TaskOf(batch));
  MANX_TRY(Queue::Add(connection, tasks, open_.size()));
  if (form_was_open && !ledger->form_is_open())
    MANX_TRY(
        connection.Run("DELETE FROM media_jobs WHERE id = $1", {Task{key(), QueueLane::kChores, kFormChore}.Id()}));
  if (ledger->first_drop() != 0) {
    const Task forgo{key(), QueueLane::kChores, kForgoChore};
    MANX_TRY(Queue::Add(connection, {&forgo, 1}, 0, kReplacementWait));
  }
  return connection.Notify(kChannel, (tasks.empty() ? kChanged : kJobsCame) + key());
}

// If the commit did happen after all, the next look brings its entries in.
void SharedAssembly::RollBack() {
  if (entries_.size() == committed_ && ledger->record().ended == 0) return;
  entries_.resize(committed_);
  finished_.clear();
  opened_.clear();
  ledger = std::make_unique<Ledger>(order(), plan);
  for (const std::string& entry : entries_) ledger->Apply(Json::parse(entry));
  ledger->TakeJobs();
}

Task SharedAssembly::TaskOf(const Batch& batch) const {
  Task task{key(), static_cast<QueueLane>(batch.lane), JsonText(batch.keys)};
  std::set<std::string> blobs;
  bool only_probes = true;
  for (const std::string& job_key : batch.keys) {
    const Job job = ledger->graph().JobOf(job_key);
    only_probes &= job.is_probe;
    if (!job.is_probe && job.step->robot->run == RunSearchIndex) task.lane = QueueLane::kIndexing;
    for (const JobInput& input : job.inputs) {
      if (ReadsInputs(job) && blobs.insert(input.file.blob).second) task.bytes += input.file.size;
    }
  }
  // What an encoder makes is taken to be as large as what it reads, until it turns out larger.
  if (!only_probes && (batch.lane == Lane::kPictures || batch.lane == Lane::kTranscodes)) task.bytes *= 2;
  return task;
}

Outcome<> SharedAssembly::Change(const Edit& edit) {
  return Transact([&](Connection&) { return edit(); });
}

Status SharedAssembly::Journal(const std::vector<Json>& entries) {
  for (const Json& entry : entries) {
    entries_.push_back(JsonText(entry));
    if (entry.contains("finish")) finished_.push_back(entry["finish"]);
  }
  return {};
}

void SharedAssembly::Dispatch() {
  for (Batch& batch : TakeBatches(*ledger)) opened_.push_back(std::move(batch));
}

std::shared_ptr<ResumableUpload> SharedAssembly::NewResumable(const TusUpload& saved) {
  return std::make_shared<SharedUpload>(backends_, *this, saved);
}

Outcome<> SharedAssembly::Launch(const Opening& opening, const Statements& admit) {
  const auto begin = [&](Connection& connection) -> Outcome<> {
    MANX_TRY(admit(connection));
    MANX_TRY(Begin(opening));
    Advance();
    return {};
  };
  return Transact(begin, true);
}

Outcome<> SharedAssembly::Import(const std::vector<Json>& entries) {
  const auto replay = [&](Connection&) -> Outcome<> {
    MANX_TRY(Journal(entries));
    for (const Json& entry : entries) ledger->Apply(entry);
    if (ledger->form_is_open()) MANX_TRY(EndNow(FormWasCut()));
    Advance();
    return {};
  };
  return Transact(replay, true);
}

bool SharedAssembly::HasAudience() const {
  const std::lock_guard lock(mutex);
  return audience.IsPresent();
}

Outcome<> SharedAssembly::SaveHeldTus(const TusUpload& upload, const File* file, const Statements& fenced,
                                      const Statements& then) {
  return Transact([&](Connection& connection) -> Outcome<> {
    MANX_TRY(CheckRunning());
    MANX_TRY(fenced(connection));
    MANX_TRY(WriteTus(upload, file));
    return then(connection);
  });
}

Outcome<> SharedAssembly::DropHeldTus(const std::string& id, const Statements& fenced) {
  return Transact([&](Connection& connection) -> Outcome<> {
    MANX_TRY(CheckRunning());
    MANX_TRY(fenced(connection));
    return WriteDrop(id);
  });
}

Outcome<TusUpload> SharedAssembly::TusOf(const std::string& id) const {
  const std::lock_guard lock(mutex);
  MANX_TRY(CheckRunning());
  if (const TusUpload* upload = ledger->FindTus(id)) return *upload;
  return Refuse(404, "SERVER_404", "the upload was terminated");
}

std::optional<SharedAssembly::Run> SharedAssembly::RunOf(const Ticket& ticket, Path folder, Stock& stock) const {
  const std::lock_guard lock(mutex);
  Run run{{}, BenchAt(std::move(folder), stock)};
  for (const Json& job_key : ReadJson(ticket.what).value_or(Json::array())) {
    if (ended() || !ledger->graph().IsOpen(PlainText(job_key))) return std::nullopt;
    run.jobs.push_back(ledger->graph().JobOf(PlainText(job_key)));
  }
  return run;
}

Outcome<bool> SharedAssembly::Finish(const Ticket& ticket, std::span<const Job> jobs, const Yield& yield) {
  bool was_held = false;
  MANX_TRY(Transact([&](Connection& connection) -> Outcome<> {
    MANX_ASSIGN(was_held, Queue::Finish(connection, ticket));
    if (!was_held) return {};
    std::vector<Product> products = yield.products;
    for (const auto& [blob, name] : yield.stored) {
      // A store is alone in its batch.
      if (const Status linked = Depot::Link(connection, {key(), blob}, {kStoredFolder, name}); !linked)
        products.front() = Refusal(linked.error());
    }
    MANX_TRY(Conclude(jobs, std::move(products), yield.warnings));
    Advance();
    return {};
  }));
  return was_held;
}

Outcome<> SharedAssembly::DoChore(const Ticket& ticket) {
  return Transact([&](Connection& connection) -> Outcome<> {
    MANX_ASSIGN(const bool was_held, Queue::Finish(connection, ticket));
    if (!was_held) return {};
    if (ticket.what == kFormChore) {
      MANX_TRY(EndNow(FormWasCut()));
      return {};
    }
    MANX_TRY(WriteForgone());
    if (ledger->first_drop() != 0)
      MANX_TRY(Queue::Add(connection, {static_cast<const Task*>(&ticket), 1}, 0, std::chrono::seconds(1)));
    return {};
  });
}

}  // namespace manx::media
