#include "media/store/ended_assemblies.h"

#include "base/logging.h"
#include "media/common/crypto.h"
#include "media/common/secrets.h"
#include "media/common/stored_form.h"
#include "storage/checked_file.h"

namespace manx::media {
namespace {

constexpr std::size_t kListedNamesMax = 10;

// A file has two lines of JSON: the summary, which is all that a start reads into memory, and the record.
template <typename T>
Result<T> ReadLine(storage::FileSystem& files, const Path& path, bool second) {
  MANX_ASSIGN(const std::string text, storage::ReadChecked(files, path));
  const std::size_t line_end = text.find('\n');
  try {
    return Json::parse(second ? text.substr(line_end) : text.substr(0, line_end)).get<T>();
  } catch (const std::exception& exception) {
    return Fail(ErrorCode::kCorrupt, "{} is damaged: {}", path.string(), exception.what());
  }
}

}  // namespace

MANX_STORED_FORM(Summary, account, code, created, ended, nonce, owes_notification, item)

Summary Summary::Of(const Record& record) {
  const Order& order = record.order;
  Json names = Json::array();
  for (std::size_t i = 0; i < std::min(record.uploads.size(), kListedNamesMax); ++i)
    names.push_back(record.uploads[i].name);
  const Json item{{"id", order.id},
                  {"parent_id", TextOrNull(order.parent_id)},
                  {"template_id", TextOrNull(order.template_id)},
                  {"notify_url", TextOrNull(WithoutPassword(order.notify_url))},
                  {"files", names.empty() ? Json() : Json(JsonText(names))},
                  {"num_input_files", record.uploads.size()},
                  {"warning_count", record.warnings.size() + record.notices.size()},
                  {"ok", record.failed() ? Json() : Json(record.code)},
                  {"error", record.failed() ? Json(record.code) : Json()},
                  {"created", FormatTime(TimeFromMicros(order.created / 1000 * 1000))},
                  {"created_ts", order.created / 1'000'000}};
  return {order.account, record.code, order.created, record.ended, order.nonce, !record.deliveries.empty(),
          JsonText(item)};
}

std::string Summary::Type() const {
  static const std::map<std::string_view, std::string> kTypes{{kUploading, "uploading"},
                                                              {kExecuting, "executing"},
                                                              {kCanceled, "canceled"},
                                                              {kCompleted, "completed"},
                                                              {kAborted, "request_aborted"}};
  const auto found = kTypes.find(code);
  return found == kTypes.end() ? "failed" : found->second;
}

Status EndedAssemblies::Open() {
  MANX_ASSIGN(const auto keys, workshop_.files.List(workshop_.layout.Ended()));
  for (const std::string& key : keys) {
    if (!IsHex(key)) continue;
    auto summary = ReadLine<Summary>(workshop_.files, workshop_.layout.Ended() / key, false);
    if (summary) {
      Remember(key, std::move(*summary));
      continue;
    }
    // One lost status must not keep every service from starting. Its files stay, for whoever looks into it.
    LogWarning("an Assembly's status cannot be read: {}", summary.error().message);
    damaged_.insert(key);
  }
  return {};
}

void EndedAssemblies::Remember(const std::string& key, Summary summary) {
  const std::lock_guard lock(mutex_);
  if (!summary.nonce.empty()) nonces_.emplace(summary.account, summary.nonce);
  summaries_[key] = std::move(summary);
}

Status EndedAssemblies::Save(const Record& record) {
  const std::string key = KeyOfAssembly(record.order.id);
  Summary summary = Summary::Of(record);
  MANX_TRY(storage::WriteChecked(workshop_.files, workshop_.layout.Ended() / key,
                                 JsonText(summary) + '\n' + JsonText(record)));
  Remember(key, std::move(summary));
  return {};
}

Result<Record> EndedAssemblies::Load(const std::string& key) const {
  if (!Has(key)) return Fail(ErrorCode::kNotFound, "there is no such Assembly");
  return ReadRecord(workshop_.files, workshop_.layout.Ended() / key);
}

Result<Record> EndedAssemblies::ReadRecord(storage::FileSystem& files, const Path& file) {
  return ReadLine<Record>(files, file, true);
}

Result<Record> EndedAssemblies::Change(const std::string& key, const std::function<void(Record&)>& change) {
  const std::lock_guard changing(changing_);
  MANX_ASSIGN(Record record, Load(key));
  change(record);
  MANX_TRY(Save(record));
  return record;
}

bool EndedAssemblies::Has(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  return summaries_.contains(key) || damaged_.contains(key);
}

bool EndedAssemblies::HasNonce(const std::string& account, const std::string& nonce) const {
  const std::lock_guard lock(mutex_);
  return nonces_.contains({account, nonce});
}

void EndedAssemblies::Visit(const std::function<void(const std::string&, const Summary&)>& visit) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [key, summary] : summaries_) visit(key, summary);
}

void EndedAssemblies::Expire(Time now) {
  const std::int64_t files_until = Micros(now - workshop_.config.keep_files);
  const std::int64_t records_until = std::min(files_until, Micros(now - workshop_.config.keep_status));
  std::vector<std::string> folders;
  std::vector<std::string> records;
  Visit([&](const std::string& key, const Summary& summary) {
    if (summary.ended < files_until && summary.ended >= files_removed_until_) folders.push_back(key);
    if (summary.ended < records_until && !summary.owes_notification) records.push_back(key);
  });
  files_removed_until_ = files_until;
  for (const std::string& key : folders) DiscardAtOnce(workshop_.files, workshop_.layout.Temp() / key);
  for (const std::string& key : records) {
    const std::lock_guard changing(changing_);
    DiscardAtOnce(workshop_.files, workshop_.layout.Temp() / key);
    Discard(workshop_.layout.Ended() / key);
    const std::lock_guard lock(mutex_);
    const Summary summary = std::move(summaries_.extract(key).mapped());
    nonces_.erase({summary.account, summary.nonce});
  }
}

}  // namespace manx::media
