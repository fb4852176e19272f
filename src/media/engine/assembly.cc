#include "media/engine/assembly.h"

#include <algorithm>

#include "base/clock.h"
#include "base/text.h"

namespace manx::media {
namespace {

// Clients start an upload afresh when they lose track of it, so more may begin than are expected.
constexpr std::size_t kSpareTusUploads = 10;

std::int64_t Now() { return Micros(Clock::MachineTime()); }

Fault Explained(const Job& job, Fault fault) {
  fault.step = job.step->name;
  // The filter's message is the account's own, for its users.
  if (fault.code == "FILE_FILTER_DECLINED_FILE") return fault;
  const std::string file = job.inputs.empty() ? "" : fmt::format(" on '{}'", job.inputs.front().file.name);
  fault.message = job.is_probe ? fmt::format("reading metadata failed{}: {}", file, fault.message)
                               : fmt::format("step {} failed{}: {}", Quote(job.step->name), file, fault.message);
  return fault;
}

}  // namespace

Assembly::Assembly(Workshop& home, Order order, Plan steps)
    : workshop(home),
      plan(std::move(steps)),
      ledger(std::make_unique<Ledger>(order, plan)),
      order_(std::move(order)),
      key_(KeyOfAssembly(order_.id)) {}

Outcome<> Assembly::Begin(const Opening& opening) {
  std::vector<Json> entries;
  entries.push_back({{"begin", order_}, {"fields", opening.fields}});
  std::uint64_t bytes = 0;
  for (const File& file : opening.uploads) {
    entries.push_back({{"upload", file}});
    bytes += file.size;
  }
  if (opening.expected_tus_uploads) entries.push_back({{"expect", *opening.expected_tus_uploads}});
  MANX_TRY(ledger->CheckRoom(opening.uploads.size() + opening.expected_tus_uploads.value_or(0), bytes));
  return Write(std::move(entries));
}

Outcome<> Assembly::CheckRunning() const {
  const Record& record = ledger->record();
  if (record.ended == 0) return {};
  return Refuse(410, record.failed() ? record.code : "SERVER_404", "the Assembly has ended: {}", record.message);
}

Outcome<> Assembly::Write(std::vector<Json> entries) {
  MANX_TRY(CheckRunning());
  for (Json& entry : entries) entry["at"] = Now();
  MANX_TRY(Journal(entries));
  for (const Json& entry : entries) ledger->Apply(entry);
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
  // Each piece of a form asks, and nearly all fit.
  if (const std::lock_guard lock(mutex); CheckRunning() && ledger->CheckRoom(files, bytes)) return {};
  return Change([&] { return Enforce(ledger->CheckRoom(files, bytes)); });
}

Outcome<> Assembly::AddUpload(const File& file) {
  return Change([&]() -> Outcome<> {
    MANX_TRY(Enforce(ledger->CheckRoom(1, file.size)));
    return WriteAndAdvance({{"upload", file}});
  });
}

Outcome<> Assembly::CloseForm(const Json& fields, std::size_t expected_tus_uploads) {
  return Change([&]() -> Outcome<> {
    MANX_TRY(Enforce(ledger->CheckRoom(expected_tus_uploads, 0)));
    return WriteAndAdvance({{"fields", fields}, {"expect", expected_tus_uploads}});
  });
}

Outcome<> Assembly::SaveTus(const TusUpload& upload, const File* file) {
  return Change([&] { return WriteTus(upload, file); });
}

Outcome<> Assembly::WriteTus(const TusUpload& upload, const File* file) {
  MANX_TRY(CheckRunning());
  const Record& record = ledger->record();
  const TusUpload* known = ledger->FindTus(upload.id);
  if (record.uploaded != 0 ||
      (known == nullptr && record.tus_uploads.size() >= 2 * record.expected_tus_uploads + kSpareTusUploads)) {
    return Refuse(403, "INVALID_FORM_DATA", "the Assembly expects no more uploads than its {}",
                  record.expected_tus_uploads);
  }
  const bool declares_size =
      upload.size != TusUpload::kDeferred && (known == nullptr || known->size == TusUpload::kDeferred);
  const std::uint64_t counted = known == nullptr ? 0 : known->offset;
  const std::uint64_t more = declares_size ? std::max(static_cast<std::uint64_t>(upload.size), counted) - counted : 0;
  MANX_TRY(Enforce(ledger->CheckRoom(file == nullptr ? 0 : 1, more)));
  MANX_TRY(more == 0 ? Status() : CheckStorage(more));
  Json entry{{"tus", upload}};
  if (file != nullptr) entry["upload"] = *file;
  return WriteAndAdvance(entry);
}

Outcome<> Assembly::AdvanceTus(const std::string& id, std::uint64_t offset) {
  const auto advance = [&]() -> Outcome<> {
    MANX_TRY(CheckRunning());
    TusUpload* upload = ledger->FindTus(id);
    if (upload == nullptr) return Refuse(404, "SERVER_404", "the upload was terminated");
    if (upload->size == TusUpload::kDeferred && offset > upload->offset)
      MANX_TRY(ledger->CheckRoom(0, offset - upload->offset));
    upload->offset = offset;
    return {};
  };
  if (const std::lock_guard lock(mutex); advance()) return {};
  return Change([&] { return ledger->FindTus(id) == nullptr ? advance() : Enforce(advance()); });
}

Outcome<> Assembly::DropTus(const std::string& id) {
  return Change([&] { return WriteDrop(id); });
}

Outcome<> Assembly::WriteDrop(const std::string& id) {
  MANX_TRY(WriteAndAdvance({{"drop", id}}));
  resumables_.erase(id);
  return {};
}

void Assembly::ForgoTus() {
  std::ignore = Change([&] { return WriteForgone(); });
}

Outcome<> Assembly::WriteForgone() {
  const Record& record = ledger->record();
  while (ledger->first_drop() != 0 && Duration(Now() - ledger->first_drop()) >= kReplacementWait) {
    Json entry{{"forgo", true}};
    if (record.tus_uploads.size() < record.expected_tus_uploads) {
      entry.update({{"expect", record.expected_tus_uploads - 1},
                    {"warning", "an upload was terminated, and the Assembly went on without it"}});
    }
    MANX_TRY(WriteAndAdvance(entry));
  }
  return {};
}

std::string Assembly::UploadRepeatedBy(const TusUpload& upload) const {
  const std::lock_guard lock(mutex);
  const Record& record = ledger->record();
  if (record.tus_uploads.size() < record.expected_tus_uploads) return {};
  const auto found = std::ranges::find_if(record.tus_uploads, [&](const TusUpload& each) {
    return !each.finished && each.name == upload.name && each.field == upload.field && each.size == upload.size;
  });
  return found == record.tus_uploads.end() ? "" : found->id;
}

std::shared_ptr<ResumableUpload> Assembly::Resumable(const std::string& id) {
  const std::lock_guard lock(mutex);
  const TusUpload* upload = ledger->FindTus(id);
  if (upload == nullptr) return nullptr;
  auto& resumable = resumables_[id];
  if (!resumable) resumable = NewResumable(*upload);
  return resumable;
}

void Assembly::Advance() {
  if (ledger->record().ended != 0) return;
  const Graph& graph = ledger->graph();
  if (const std::size_t most = workshop.config.results_max; graph.size() > most) {
    std::ignore = EndNow({"MAX_NUMBER_OF_FILES_EXCEEDED",
                          fmt::format("the steps come to over {} files and jobs (media.results_max)", most)});
  } else if (graph.done()) {
    std::ignore = EndNow({std::string(kCompleted), "The Assembly has completed."});
  } else {
    Dispatch();
  }
}

Bench Assembly::BenchAt(Path folder, Stock& stock) const {
  return {workshop,           order_, stock, std::move(folder), ledger->record().fields, ledger->BytesLeft(),
          ledger->FilesLeft()};
}

Outcome<> Assembly::Conclude(std::span<const Job> jobs, std::vector<Product> products,
                             const std::vector<std::string>& warnings) {
  std::vector<Json> entries;
  entries.reserve(warnings.size() + jobs.size());
  for (const std::string& warning : warnings) entries.push_back({{"warning", warning}});
  std::optional<Fault> failure;
  bool step_failed = false;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const Job& job = jobs[i];
    if (products[i] && job.inputs.empty()) {
      std::uint64_t bytes = 0;
      for (const File& file : *products[i]) bytes += file.size;
      if (auto room = ledger->CheckRoom(products[i]->size(), bytes); !room) products[i] = Refusal(room.error());
    }
    if (products[i]) {
      entries.push_back({{"finish", job.key}, {"files", *products[i]}});
      continue;
    }
    Fault fault = Explained(job, products[i].error());
    if (job.is_probe ? job.step->ignores_meta_failures : job.step->ignores_failures) {
      entries.push_back({{"finish", job.key}, {"files", Json::array()}, {"warning", fault.message}});
    } else if (!step_failed) {
      // A broken file fails its probe too, and the step's failure says more.
      failure = std::move(fault);
      step_failed = !job.is_probe;
    }
  }
  Outcome<> written = entries.empty() ? Outcome<>() : Write(std::move(entries));
  if (!written) failure = written.error();
  if (failure) std::ignore = EndNow(*failure);
  return written;
}

Outcome<> Assembly::End(const Fault& reason) {
  return Change([&]() -> Outcome<> {
    MANX_TRY(EndNow(reason));
    return {};
  });
}

Status Assembly::EndNow(const Fault& reason) {
  if (ledger->record().ended == 0) ledger->End(reason, Now());
  return Retire();
}

void Assembly::Tell() {
  ended_ = ledger->record().ended != 0;
  audience.Tell(ledger->record());
}

Record Assembly::Snapshot() const {
  const std::lock_guard lock(mutex);
  return ledger->record();
}

int Assembly::Percent() const {
  const std::lock_guard lock(mutex);
  return audience.percent();
}

bool Assembly::AwaitEnd(const std::shared_ptr<std::function<void()>>& on_end) {
  const std::lock_guard lock(mutex);
  if (ended_ || ledger->record().uploaded == 0) return false;
  audience.Await(on_end);
  return true;
}

Result<std::shared_ptr<net::EventChannel>> Assembly::Subscribe(const Viewer& viewer, std::size_t seen) {
  const std::lock_guard lock(mutex);
  Tell();
  return audience.Subscribe(ledger->record(), viewer, seen);
}

}  // namespace manx::media
