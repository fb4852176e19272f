#include "media/engine/local_assembly.h"

#include "base/logging.h"
#include "media/common/crypto.h"
#include "media/engine/local_upload.h"
#include "media/files/blob.h"
#include "storage/log_reader.h"
#include "storage/pieces.h"
#include "storage/system_calls.h"

namespace manx::media {
namespace {

void ListStored(const Job& job, const Product& product, std::set<std::string>& names) {
  if (!product || job.is_probe || job.step->robot->role != Robot::Role::kStore) return;
  for (const File& file : *product) {
    for (std::string& name : StoredNames(file)) names.insert(std::move(name));
  }
}

// Whether its products are new files from an encoder. An import saves its own sums.
bool MakesFiles(const Job& job) { return !job.is_probe && job.step->robot->role == Robot::Role::kMake; }

}  // namespace

Result<std::vector<Json>> ReadEntries(storage::FileSystem& files, const storage::Log& journal) {
  std::vector<Json> entries;
  for (storage::LogReader reader(files, journal.folder(), 0); reader.position() < journal.end();) {
    MANX_ASSIGN(const std::string_view text, reader.Next());
    MANX_ASSIGN(entries.emplace_back(), ReadJson(text, 4096));
  }
  return entries;
}

LocalAssembly::LocalAssembly(const Home& home, Order order, Plan steps, std::unique_ptr<storage::Log> journal)
    : Assembly(home.workshop, std::move(order), std::move(steps)),
      home_(home),
      folder_(journal->folder().parent_path()),
      journal_(std::move(journal)) {}

Outcome<std::shared_ptr<LocalAssembly>> LocalAssembly::Create(const Home& home, Instructions instructions,
                                                              const Opening& opening) {
  const Path path = home.workshop.layout.Journal(KeyOfAssembly(instructions.order.id));
  MANX_ASSIGN(auto journal, storage::Log::Open(home.workshop.files, path, {}));
  auto assembly = std::make_shared<LocalAssembly>(home, std::move(instructions.order), std::move(instructions.plan),
                                                  std::move(journal));
  MANX_TRY(assembly->Begin(opening));
  return assembly;
}

Result<std::shared_ptr<LocalAssembly>> LocalAssembly::Restore(const Home& home, const std::string& key) {
  const Path path = home.workshop.layout.Journal(key);
  if (std::error_code error; !std::filesystem::exists(path, error) && !error) return nullptr;
  MANX_ASSIGN(auto journal, storage::Log::Open(home.workshop.files, path, {}));
  MANX_ASSIGN(const auto entries, ReadEntries(home.workshop.files, *journal));
  if (entries.empty()) return nullptr;
  try {
    const Order order = entries.front().at("begin");
    auto plan = Instructions::RecallPlan(home.workshop, order);
    if (!plan) return Fail(ErrorCode::kCorrupt, "{}: {}", path.string(), plan.error().message);
    auto assembly = std::make_shared<LocalAssembly>(home, order, std::move(*plan), std::move(journal));
    for (const Json& entry : entries) assembly->ledger->Apply(entry);
    if (assembly->ledger->form_is_open()) {
      std::ignore = assembly->End(FormWasCut());
    }
    return assembly;
  } catch (const Json::exception& exception) {
    return Fail(ErrorCode::kCorrupt, "{} is damaged: {}", path.string(), exception.what());
  }
}

void LocalAssembly::Resume() {
  const std::lock_guard lock(mutex);
  Advance();
  Tell();
}

void LocalAssembly::Seal() {
  const std::lock_guard lock(mutex);
  if (journal_) journal_->Seal();
}

Outcome<> LocalAssembly::Change(const Edit& edit) {
  const std::lock_guard lock(mutex);
  Outcome<> outcome = edit();
  Tell();
  return outcome;
}

Status LocalAssembly::Journal(const std::vector<Json>& entries) {
  for (const Json& entry : entries) journal_->Stage(JsonText(entry));
  return journal_->Commit();
}

Status LocalAssembly::Retire() {
  if (!journal_) return {};
  Status retired = home_.retire(ledger->record());
  if (!retired) LogWarning("an Assembly's end cannot be saved yet: {}", retired.error().message);
  Tell();
  if (retired) Discard(Path(std::exchange(journal_, nullptr)->folder()));
  DiscardUntold();
  return retired;
}

void LocalAssembly::DiscardUntold() {
  // Until the end is saved, a crash may bring back the journal's failed write, which lists them as results.
  if (journal_ || untold_.empty()) return;
  // A step that takes one file from two others stores it once, and its first job may have told of it.
  for (const Listing& result : ledger->record().results) {
    for (const std::string& name : StoredNames(result.file)) untold_.erase(name);
  }
  for (const std::string& name : std::exchange(untold_, {})) {
    const Status removed = RemoveBlob(workshop.files, workshop.layout.Stored() / name);
    if (!removed && removed.error().code != ErrorCode::kNotFound) LogWarning("{}", removed.error().message);
  }
}

std::shared_ptr<ResumableUpload> LocalAssembly::NewResumable(const TusUpload& saved) {
  return std::make_shared<LocalUpload>(*this, saved, workshop, folder_ / saved.id);
}

Result<bool> LocalAssembly::Recall(const std::string& blob) {
  if (std::error_code unknown; !std::filesystem::exists(folder_ / blob, unknown)) return false;
  MANX_TRY(CheckBlob(workshop.files, folder_ / blob, ""));
  return true;
}

Status LocalAssembly::Keep(const File& file, const std::string& blob) {
  return LinkBlob(folder_ / file.blob, folder_ / blob);
}

Status LocalAssembly::Store(const std::string& blob, const std::string& name) {
  return LinkBlob(folder_ / blob, workshop.layout.Stored() / name);
}

void LocalAssembly::Dispatch() {
  for (Batch& batch : TakeBatches(*ledger)) {
    audience.Count(batch.original_id, 1, 0);
    ready_[static_cast<std::size_t>(batch.lane)].push_back(std::move(batch));
  }
  for (std::size_t place = 0; place < kLanes; ++place) {
    const auto lane = static_cast<Lane>(place);
    for (; !ready_[place].empty() && running_[place] < home_.runner.Width(lane); ready_[place].pop_front()) {
      ++running_[place];
      home_.runner.Submit(
          lane, [this, alive = shared_from_this(), batch = std::move(ready_[place].front())] { RunBatch(batch); });
    }
  }
}

Status LocalAssembly::CheckInputs(std::span<const Job> jobs) const {
  std::set<std::string_view> checked;
  for (const Job& job : jobs) {
    // A store only links its input, but its URL is a promise that the bytes are there.
    if (!ReadsInputs(job) && job.step->robot->role != Robot::Role::kStore) continue;
    for (const JobInput& input : job.inputs) {
      if (!checked.insert(input.file.blob).second) continue;
      MANX_TRY(CheckBlob(workshop.files, folder_ / input.file.blob, input.file.md5,
                         [this] { return ended() || home_.runner.stopping(); }));
    }
  }
  return {};
}

Status LocalAssembly::SumProducts(std::span<const Job> jobs, std::span<const Product> products) const {
  bool has_new = false;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (!products[i] || !MakesFiles(jobs[i])) continue;
    for (const File& file : *products[i]) {
      if (file.blob == jobs[i].inputs.front().file.blob) continue;
      BlockSums sums;
      MANX_TRY(storage::ReadPieces(workshop.files, folder_ / file.blob,
                                   [&](std::string_view piece) { return sums.Add(piece), Status(); }));
      MANX_TRY(SaveSums(folder_ / file.blob, sums));
      has_new = true;
    }
  }
  // The encoder has synced the results' bytes, and may not open the folder that has their names.
  return has_new ? storage::SyncFolder(folder_) : Status();
}

std::vector<Product> LocalAssembly::RunChecked(Bench bench, std::span<const Job> jobs) const {
  std::vector<Product> products;
  const Status whole = CheckInputs(jobs).and_then([&] {
    products = home_.runner.Run(std::move(bench), jobs);
    return SumProducts(jobs, products);
  });
  if (!whole) products.assign(jobs.size(), Refusal(whole.error()));
  return products;
}

void LocalAssembly::RunBatch(const Batch& batch) {
  std::unique_lock lock(mutex);
  if (ended() || home_.runner.stopping()) return;
  std::vector<Job> jobs;
  jobs.reserve(batch.keys.size());
  for (const std::string& key : batch.keys) jobs.push_back(ledger->graph().JobOf(key));
  double reported = 0;
  std::vector<std::string> warnings;
  Bench bench = BenchAt(folder_, *this);
  bench.give_up = [this] { return ended(); };
  bench.report_progress = [&](double share) {
    const std::lock_guard again(mutex);
    audience.Count(batch.original_id, 0, share - std::exchange(reported, share));
    Tell();
  };
  bench.warn = [&](std::string warning) { warnings.push_back(std::move(warning)); };
  lock.unlock();
  const std::vector<Product> products = RunChecked(std::move(bench), jobs);
  // A job that a stop has cut short has not failed. The next start runs it again.
  if (home_.runner.stopping() && !ended()) return;
  lock.lock();
  --running_[static_cast<std::size_t>(batch.lane)];
  audience.Count(batch.original_id, 0, 1 - reported);
  if (!Conclude(jobs, products, warnings)) {
    for (std::size_t i = 0; i < jobs.size(); ++i) ListStored(jobs[i], products[i], untold_);
    DiscardUntold();
  }
  Advance();
  Tell();
}

}  // namespace manx::media
