#include "media/engine/ledger.h"

#include <algorithm>

#include "media/store/status.h"

namespace manx::media {
namespace {

constexpr std::size_t kRemarksMax = 1000;

}  // namespace

Ledger::Ledger(Order order, const Plan& plan) : graph_(plan), record_{std::move(order)} {
  record_.message = "The Assembly is waiting for its uploads.";
}

TusUpload* Ledger::FindTus(const std::string& id) {
  const auto found = std::ranges::find(record_.tus_uploads, id, &TusUpload::id);
  return found == record_.tus_uploads.end() ? nullptr : &*found;
}

void Ledger::Apply(const Json& entry) {
  const std::int64_t at = entry.at("at");
  if (entry.contains("fields")) record_.fields = entry["fields"];
  if (entry.contains("expect")) {
    record_.expected_tus_uploads = entry["expect"];
    form_is_open_ = false;
  }
  if (entry.contains("drop")) drops_.push_back(at);
  const bool begins_upload = entry.contains("tus") && FindTus(TextOf(entry["tus"], "id")) == nullptr;
  if ((begins_upload || entry.contains("forgo")) && !drops_.empty()) drops_.erase(drops_.begin());
  if (entry.contains("tus")) {
    const TusUpload upload = entry["tus"];
    TusUpload* known = FindTus(upload.id);
    (known == nullptr ? record_.tus_uploads.emplace_back() : *known) = upload;
  }
  if (entry.contains("drop"))
    std::erase_if(record_.tus_uploads, [&](const TusUpload& each) { return entry["drop"] == each.id; });
  if (entry.contains("upload")) AddUpload(entry["upload"]);
  if (entry.contains("warning")) Remark(record_.warnings, entry["warning"]);
  if (entry.contains("finish")) Finish(entry["finish"], entry.at("files"));

  if (record_.uploaded == 0 && !form_is_open_ &&
      std::cmp_greater_equal(std::ranges::count(record_.tus_uploads, true, &TusUpload::finished),
                             record_.expected_tus_uploads)) {
    record_.uploaded = at;
    record_.code = kExecuting;
    record_.message = "The Assembly is running its steps.";
    record_.events.emplace_back("assembly_uploading_finished", 0);
    graph_.CloseUploads();
  }
  TakeNews(at);
}

void Ledger::AddUpload(File file) {
  if (file.tus_id.empty()) record_.form_bytes += file.size;
  record_.events.emplace_back(kUploadEvent, record_.uploads.size());
  record_.uploads.push_back(file);
  graph_.AddUpload(std::move(file));
}

void Ledger::Finish(const std::string& key, std::vector<File> files) {
  if (!graph_.IsOpen(key)) return;
  if (graph_.JobOf(key).inputs.empty()) {
    imported_files_ += files.size();
    for (const File& file : files) imported_bytes_ += file.size;
  }
  graph_.Finish(key, std::move(files));
}

void Ledger::Remark(std::vector<std::string>& list, std::string text) {
  if (list.size() < kRemarksMax && std::ranges::find(list, text) == list.end()) list.push_back(std::move(text));
}

void Ledger::TakeNews(std::int64_t at) {
  Graph::News news = graph_.TakeNews();
  if (record_.execution_started == 0 && (!news.jobs.empty() || record_.uploaded != 0)) record_.execution_started = at;
  jobs_.insert(jobs_.end(), news.jobs.begin(), news.jobs.end());
  for (File& file : news.changed_uploads) *std::ranges::find(record_.uploads, file.id, &File::id) = std::move(file);
  for (std::string& notice : news.notices) Remark(record_.notices, std::move(notice));
  if (!told_of_meta_ && record_.uploaded != 0 && std::ranges::all_of(record_.uploads, &File::probed)) {
    told_of_meta_ = true;
    record_.events.emplace_back("assembly_upload_meta_data_extracted", 0);
  }
  for (Listing& listing : news.listings) {
    record_.events.emplace_back(kResultEvent, record_.results.size());
    record_.results.push_back(std::move(listing));
  }
}

void Ledger::End(const Fault& reason, std::int64_t at) {
  graph_.ListStored();
  TakeNews(at);
  record_.code = reason.code;
  record_.message = reason.message;
  record_.failed_step = reason.step;
  record_.ended = at;
  record_.events.emplace_back(record_.failed() ? kErrorEvent : "assembly_finished", 0);
  if (record_.order.notify_url.empty()) return;
  record_.deliveries.push_back({"first", record_.order.notify_url});
  record_.notify_status = "processing";
}

std::vector<std::string> Ledger::TakeJobs() {
  std::erase_if(jobs_, [&](const std::string& key) { return !graph_.IsOpen(key); });
  return std::exchange(jobs_, {});
}

std::uint64_t Ledger::BytesLeft() const {
  std::uint64_t taken = record_.form_bytes + imported_bytes_;
  for (const TusUpload& each : record_.tus_uploads)
    taken += each.size == TusUpload::kDeferred ? each.offset : static_cast<std::uint64_t>(each.size);
  return record_.order.bytes_max - std::min(taken, record_.order.bytes_max);
}

std::size_t Ledger::FilesLeft() const {
  return record_.order.files_max - std::min(record_.uploads.size() + imported_files_, record_.order.files_max);
}

Outcome<> Ledger::CheckRoom(std::size_t files, std::uint64_t bytes) const {
  return CheckWithinLimits(record_.order, files <= FilesLeft(), bytes <= BytesLeft());
}

Outcome<> CheckWithinLimits(const Order& order, bool files_fit, bool bytes_fit) {
  if (!files_fit) {
    return Refuse(413, "MAX_NUMBER_OF_FILES_EXCEEDED",
                  "the Assembly may have {} files (auth.max_number_of_files, media.files_max)", order.files_max);
  }
  if (!bytes_fit) {
    return Refuse(413, "MAX_SIZE_EXCEEDED",
                  "the Assembly's files may have {} bytes in all (auth.max_size, media.bytes_max)", order.bytes_max);
  }
  return {};
}

}  // namespace manx::media
