#include "media/engine/assembly.h"

#include "base/clock.h"
#include "base/logging.h"
#include "base/text.h"
#include "media/engine/resumable_upload.h"
#include "storage/log_reader.h"

namespace manx::media {
namespace {

// Clients start an upload afresh when they lose track of it, so more may begin than are expected.
constexpr std::size_t kSpareTusUploads = 10;

std::int64_t Now() { return Micros(Clock::MachineTime()); }

Path JournalOf(const Workshop& workshop, const std::string& key) { return workshop.layout.Temp() / key / "journal"; }

Result<std::vector<Json>> ReadEntries(storage::FileSystem& files, const storage::Log& journal) {
  std::vector<Json> entries;
  for (storage::LogReader reader(files, journal.folder(), 0); reader.position() < journal.end();) {
    MANX_ASSIGN(const std::string_view text, reader.Next());
    MANX_ASSIGN(entries.emplace_back(), ReadJson(text, 4096));
  }
  return entries;
}

}  // namespace

Assembly::Assembly(const Home& home, Order order, Plan plan, std::unique_ptr<storage::Log> journal)
    : home_(home),
      folder_(journal->folder().parent_path()),
      journal_(std::move(journal)),
      ledger_(std::move(order), std::move(plan)) {}

Outcome<std::shared_ptr<Assembly>> Assembly::Create(const Home& home, Instructions instructions,
                                                    const Opening& opening) {
  MANX_ASSIGN(auto journal, storage::Log::Open(home.workshop.files,
                                               JournalOf(home.workshop, KeyOfAssembly(instructions.order.id)), {}));
  std::vector<Json> entries;
  entries.push_back({{"begin", instructions.order}, {"fields", opening.fields}});
  std::uint64_t bytes = 0;
  for (const File& file : opening.uploads) {
    entries.push_back({{"upload", file}});
    bytes += file.size;
  }
  if (opening.expected_tus_uploads) entries.push_back({{"expect", *opening.expected_tus_uploads}});
  auto assembly =
      std::make_shared<Assembly>(home, std::move(instructions.order), std::move(instructions.plan), std::move(journal));
  MANX_TRY(assembly->ledger_.CheckRoom(opening.uploads.size() + opening.expected_tus_uploads.value_or(0), bytes));
  MANX_TRY(assembly->Write(std::move(entries)));
  return assembly;
}

Result<std::shared_ptr<Assembly>> Assembly::Restore(const Home& home, const std::string& key) {
  const Path path = JournalOf(home.workshop, key);
  if (std::error_code error; !std::filesystem::exists(path, error) && !error) return nullptr;
  MANX_ASSIGN(auto journal, storage::Log::Open(home.workshop.files, path, {}));
  MANX_ASSIGN(const auto entries, ReadEntries(home.workshop.files, *journal));
  if (entries.empty()) return nullptr;
  try {
    const Order order = entries.front().at("begin");
    auto plan = Instructions::RecallPlan(home.workshop, order);
    if (!plan) return Fail(ErrorCode::kCorrupt, "{}: {}", path.string(), plan.error().message);
    auto assembly = std::make_shared<Assembly>(home, order, std::move(*plan), std::move(journal));
    for (const Json& entry : entries) assembly->ledger_.Apply(entry);
    if (assembly->ledger_.form_is_open()) {
      std::ignore = assembly->End({std::string(kAborted), "The server stopped while the form was being sent."});
    }
    return assembly;
  } catch (const Json::exception& exception) {
    return Fail(ErrorCode::kCorrupt, "{} is damaged: {}", path.string(), exception.what());
  }
}

void Assembly::Resume() {
  const std::lock_guard lock(mutex_);
  Advance();
}

Outcome<> Assembly::CheckRunning() const {
  if (!ended_) return {};
  const Record& record = ledger_.record();
  return Refuse(410, record.failed() ? record.code : "SERVER_404", "the Assembly has ended: {}", record.message);
}

Outcome<> Assembly::Write(std::vector<Json> entries) {
  MANX_TRY(CheckRunning());
  for (Json& entry : entries) {
    entry["at"] = Now();
    journal_->Stage(JsonText(entry));
  }
  MANX_TRY(journal_->Commit());
  for (const Json& entry : entries) ledger_.Apply(entry);
  return {};
}

Outcome<> Assembly::WriteAndAdvance(const Json& entry) {
  MANX_TRY(Write(std::vector<Json>(1, entry)));
  Advance();
  return {};
}

Outcome<> Assembly::Enforce(Outcome<> limit) {
  MANX_TRY(CheckRunning());
  if (!limit) std::ignore = EndNow(limit.error());
  return limit;
}

Outcome<> Assembly::CheckRoom(std::size_t files, std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  return Enforce(ledger_.CheckRoom(files, bytes));
}

Outcome<> Assembly::AddUpload(const File& file) {
  const std::lock_guard lock(mutex_);
  MANX_TRY(Enforce(ledger_.CheckRoom(1, file.size)));
  return WriteAndAdvance({{"upload", file}});
}

Outcome<> Assembly::CloseForm(const Json& fields, std::size_t expected_tus_uploads) {
  const std::lock_guard lock(mutex_);
  MANX_TRY(Enforce(ledger_.CheckRoom(expected_tus_uploads, 0)));
  return WriteAndAdvance({{"fields", fields}, {"expect", expected_tus_uploads}});
}

Outcome<> Assembly::SaveTus(const TusUpload& upload, const File* file) {
  const std::lock_guard lock(mutex_);
  MANX_TRY(CheckRunning());
  const Record& record = ledger_.record();
  const TusUpload* known = ledger_.FindTus(upload.id);
  if (record.uploaded != 0 ||
      (known == nullptr && record.tus_uploads.size() >= 2 * record.expected_tus_uploads + kSpareTusUploads)) {
    return Refuse(403, "INVALID_FORM_DATA", "the Assembly expects no more uploads than its {}",
                  record.expected_tus_uploads);
  }
  const bool declares_size =
      upload.size != TusUpload::kDeferred && (known == nullptr || known->size == TusUpload::kDeferred);
  const std::uint64_t counted = known == nullptr ? 0 : known->offset;
  const std::uint64_t more = declares_size ? std::max(static_cast<std::uint64_t>(upload.size), counted) - counted : 0;
  MANX_TRY(Enforce(ledger_.CheckRoom(file == nullptr ? 0 : 1, more)));
  MANX_TRY(more == 0 ? Status() : home_.workshop.CheckRoom(more));
  Json entry{{"tus", upload}};
  if (file != nullptr) entry["upload"] = *file;
  return WriteAndAdvance(entry);
}

Outcome<> Assembly::AdvanceTus(const std::string& id, std::uint64_t offset) {
  const std::lock_guard lock(mutex_);
  TusUpload& upload = *ledger_.FindTus(id);
  const bool grows = upload.size == TusUpload::kDeferred && offset > upload.offset;
  MANX_TRY(Enforce(grows ? ledger_.CheckRoom(0, offset - upload.offset) : Outcome<>()));
  upload.offset = offset;
  return {};
}

Outcome<> Assembly::DropTus(const std::string& id) {
  const std::lock_guard lock(mutex_);
  MANX_TRY(WriteAndAdvance({{"drop", id}}));
  resumables_.erase(id);
  return {};
}

void Assembly::ForgoTus() {
  const std::lock_guard lock(mutex_);
  const Record& record = ledger_.record();
  while (ledger_.first_drop() != 0 && Duration(Now() - ledger_.first_drop()) >= kReplacementWait) {
    Json entry{{"forgo", true}};
    if (record.tus_uploads.size() < record.expected_tus_uploads) {
      entry.update({{"expect", record.expected_tus_uploads - 1},
                    {"warning", "an upload was terminated, and the Assembly went on without it"}});
    }
    if (!WriteAndAdvance(entry)) return;
  }
}

std::string Assembly::UploadRepeatedBy(const TusUpload& upload) const {
  const std::lock_guard lock(mutex_);
  const Record& record = ledger_.record();
  if (record.tus_uploads.size() < record.expected_tus_uploads) return {};
  const auto found = std::ranges::find_if(record.tus_uploads, [&](const TusUpload& each) {
    return !each.finished && each.name == upload.name && each.field == upload.field && each.size == upload.size;
  });
  return found == record.tus_uploads.end() ? "" : found->id;
}

std::shared_ptr<ResumableUpload> Assembly::Resumable(const std::string& id) {
  const std::lock_guard lock(mutex_);
  const TusUpload* upload = ledger_.FindTus(id);
  if (upload == nullptr) return nullptr;
  auto& resumable = resumables_[id];
  if (!resumable) resumable = std::make_shared<ResumableUpload>(*this, *upload);
  return resumable;
}

Status Assembly::End(const Fault& reason) {
  const std::lock_guard lock(mutex_);
  return EndNow(reason);
}

Status Assembly::EndNow(const Fault& reason) {
  if (!ended_.exchange(true)) ledger_.End(reason, Now());
  Status retired = journal_ ? home_.retire(ledger_.record()) : Status();
  if (!retired) LogWarning("an Assembly's end cannot be saved yet: {}", retired.error().message);
  audience_.Tell(ledger_.record());
  if (retired && journal_) Discard(Path(std::exchange(journal_, nullptr)->folder()));
  return retired;
}

Record Assembly::Snapshot() const {
  const std::lock_guard lock(mutex_);
  return ledger_.record();
}

int Assembly::Percent() const {
  const std::lock_guard lock(mutex_);
  return audience_.percent();
}

bool Assembly::AwaitEnd(const std::shared_ptr<std::function<void()>>& on_end) {
  const std::lock_guard lock(mutex_);
  if (ended_ || ledger_.record().uploaded == 0) return false;
  audience_.Await(on_end);
  return true;
}

Result<std::shared_ptr<net::EventChannel>> Assembly::Subscribe(const Viewer& viewer, std::size_t seen) {
  const std::lock_guard lock(mutex_);
  audience_.Tell(ledger_.record());
  return audience_.Subscribe(ledger_.record(), viewer, seen);
}

}  // namespace manx::media
