#include "media/engine/engine.h"

#include <algorithm>

#include "base/logging.h"
#include "base/text.h"
#include "media/common/crypto.h"
#include "media/common/names.h"

namespace manx::media {
namespace {

// The id is all that guards an Assembly.
constexpr std::size_t kIdBytesMin = 16;
constexpr std::size_t kIdBytesMax = 128;

}  // namespace

Engine::Claim::Claim(Engine& engine, std::string claimed_id)
    : id(std::move(claimed_id)),
      key(KeyOfAssembly(id)),
      folder(engine.workshop().layout.Temp() / key),
      engine_(engine) {}

Engine::Claim::~Claim() {
  if (used_) return;
  Discard(folder);
  const std::lock_guard lock(engine_.mutex_);
  engine_.claimed_.erase(key);
}

Engine::Engine(Workshop& workshop)
    : runner_(workshop),
      home_{workshop, runner_, [this](const Record& record) { return Retire(record); }},
      ended_(workshop),
      notifier_(workshop, ended_, timer_),
      deletion_clock_(clock_, std::chrono::hours(1)),
      running_count_(workshop.metrics.GetGauge("manx_media_assemblies", "Assemblies that have not ended.")),
      upkeep_("media-upkeep", 1, 1, workshop.metrics) {}

Status Engine::Open() {
  MANX_TRY(ended_.Open());
  std::vector<std::string> owing;
  std::int64_t latest = 0;
  ended_.Visit([&](const std::string& key, const Summary& summary) {
    if (summary.owes_notification) owing.push_back(key);
    latest = std::max(latest, summary.ended);
  });
  for (const std::string& key : owing) {
    if (const auto record = ended_.Load(key)) notifier_.Deliver(*record);
  }
  const Path temp = workshop().layout.Temp();
  MANX_ASSIGN(const auto keys, workshop().files.List(temp));
  for (const std::string& key : keys) {
    if (!IsHex(key) || ended_.Has(key)) continue;
    const auto assembly = Assembly::Restore(home_, key);
    const std::lock_guard lock(mutex_);
    if (!assembly) {
      LogWarning("an Assembly cannot go on, and its files stay where they are: {}", assembly.error().message);
      claimed_.insert(key);
    } else if (*assembly == nullptr) {
      Discard(temp / key);
    } else if (!ended_.Has(key)) {
      const Order& order = (*assembly)->order();
      latest = std::max(latest, order.created);
      if (!order.nonce.empty()) nonces_.emplace(order.account, order.nonce);
      running_[key] = *assembly;
      running_count_.Add(1);
    }
  }
  if (latest != 0) deletion_clock_.Recall(TimeFromMicros(latest));
  for (const auto& assembly : AllRunning()) assembly->Resume();
  ScheduleUpkeep();
  return {};
}

void Engine::Stop() {
  runner_.Stop();
  notifier_.Stop();
  timer_.Stop();
  upkeep_.Stop();
}

Outcome<std::unique_ptr<Engine::Claim>> Engine::ClaimId(std::string id) {
  if (id.empty()) id = RandomToken();
  if (id.size() < kIdBytesMin || id.size() > kIdBytesMax || UrlName(id) != id) {
    return Refuse("ASSEMBLY_COULD_NOT_BE_CREATED",
                  "an Assembly's id is its only secret, so it needs {} to {} letters, digits, '.', '-' or '_'",
                  kIdBytesMin, kIdBytesMax);
  }
  MANX_TRY(workshop().CheckRoom());
  const std::string key = KeyOfAssembly(id);
  {
    const std::lock_guard lock(mutex_);
    if (claimed_.contains(key) || running_.contains(key) || ended_.Has(key)) {
      return Refuse(409, "DO_NOT_REUSE_ASSEMBLY_IDS", "an Assembly already has this id");
    }
    claimed_.insert(key);
  }
  auto claim = std::make_unique<Claim>(*this, std::move(id));
  MANX_TRY(workshop().files.CreateFolder(claim->folder));
  return claim;
}

Outcome<std::shared_ptr<Assembly>> Engine::Start(Claim& claim, Instructions instructions,
                                                 const Assembly::Opening& opening) {
  instructions.order.id = claim.id;
  const std::pair nonce(instructions.order.account, instructions.order.nonce);
  std::unique_lock lock(mutex_);
  if (const std::size_t most = workshop().config.assemblies_max; std::cmp_greater_equal(running_count_.value(), most)) {
    return Refuse(429, "RATE_LIMIT_REACHED", "{} Assemblies are running, which is media.assemblies_max; try again",
                  most);
  }
  if (!nonce.second.empty() && (ended_.HasNonce(nonce.first, nonce.second) || !nonces_.insert(nonce).second)) {
    return Refuse(403, "SIGNATURE_REUSE_DETECTED", "an Assembly has already been made with this auth.nonce");
  }
  running_count_.Add(1);
  lock.unlock();
  auto assembly = Assembly::Create(home_, std::move(instructions), opening);
  lock.lock();
  if (!assembly) {
    running_count_.Add(-1);
    nonces_.erase(nonce);
    return assembly;
  }
  claim.used_ = true;
  claimed_.erase(claim.key);
  running_[claim.key] = *assembly;
  lock.unlock();
  (*assembly)->Resume();
  return assembly;
}

Outcome<std::shared_ptr<Assembly>> Engine::Replay(const Record& parent, const Json& changes, const Caller& caller) {
  if (parent.uploaded == 0 && parent.uploads.empty())
    return Refuse(409, "ASSEMBLY_CANNOT_BE_REPLAYED", "none of its uploads came in");
  if (parent.uploaded == 0 && parent.ended == 0)
    return Refuse(409, "ASSEMBLY_CANNOT_BE_REPLAYED", "its uploads are still coming in");
  MANX_ASSIGN(auto sealed, Instructions::Recall(workshop(), parent.order));
  auto& [params, frozen_template] = sealed;
  const std::string reparse = TextOf(changes, "reparse_template");
  if (reparse == "1" || reparse == "true" || changes.contains("template_id")) frozen_template = nullptr;
  // The limits are now those of this request, whose signature may be one that was made for an upload.
  params["auth"] = Member(changes, "auth");
  if (frozen_template.is_object()) frozen_template.erase("auth");
  params["fields"] = parent.fields;
  for (const char* key : {"steps", "template_id", "fields", "notify_url"}) {
    if (!Member(changes, key).is_null()) MergeInto(params[key], changes[key]);
  }
  Caller owner = caller;
  owner.account = parent.order.account;
  MANX_ASSIGN(Instructions instructions, Instructions::Read(workshop(), params, owner, frozen_template));
  instructions.order.parent_id = parent.order.id;

  MANX_ASSIGN(const auto claim, ClaimId(""));
  Assembly::Opening opening{instructions.default_fields, {}, 0};
  for (const File& upload : parent.uploads) {
    const Status linked =
        LinkFile(workshop().layout.Temp() / KeyOfAssembly(parent.order.id) / upload.blob, claim->folder / upload.blob);
    if (!linked && linked.error().code == ErrorCode::kNotFound)
      return Refuse(410, "ASSEMBLY_CANNOT_BE_REPLAYED", "its uploads have expired");
    MANX_TRY(Status(linked));
    opening.uploads.emplace_back(File::Original(upload.name, upload.blob, upload.size, upload.md5, upload.mime)).field =
        upload.field;
  }
  return Start(*claim, std::move(instructions), opening);
}

Status Engine::Retire(const Record& record) {
  MANX_TRY(ended_.Save(record));
  workshop()
      .metrics
      .GetCounter("manx_media_assemblies_ended_total", "Assemblies that have ended.",
                  {{"outcome", record.failed()             ? "failed"
                               : record.code == kCompleted ? "completed"
                                                           : "canceled"}})
      .Add();
  notifier_.Deliver(record);
  const std::lock_guard lock(mutex_);
  nonces_.erase({record.order.account, record.order.nonce});
  running_count_.Add(-static_cast<std::int64_t>(running_.erase(KeyOfAssembly(record.order.id))));
  return {};
}

std::shared_ptr<Assembly> Engine::Running(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = running_.find(key);
  return found == running_.end() ? nullptr : found->second;
}

std::vector<std::shared_ptr<Assembly>> Engine::AllRunning() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Assembly>> all;
  all.reserve(running_.size());
  for (const auto& [key, assembly] : running_) all.push_back(assembly);
  return all;
}

Outcome<Record> Engine::RecordOf(const std::string& key) const {
  if (const auto assembly = Running(key)) return assembly->Snapshot();
  auto record = ended_.Load(key);
  if (record) return std::move(*record);
  if (record.error().code != ErrorCode::kNotFound) return Refusal(record.error());
  return Refuse(404, "ASSEMBLY_NOT_FOUND", "there is no Assembly with this id");
}

Engine::Page Engine::List(const std::function<bool(const Summary&)>& wanted, std::size_t skipped,
                          std::size_t size) const {
  // Only the newest that can reach the page are kept.
  std::map<std::pair<std::int64_t, std::string>, std::string, std::greater<>> newest;
  Page page;
  const auto consider = [&](const std::string& key, const Summary& summary) {
    if (!wanted(summary)) return;
    ++page.count;
    newest.emplace(std::pair(summary.created, key), summary.item);
    if (newest.size() > skipped + size) newest.erase(std::prev(newest.end()));
  };
  std::set<std::string> running;
  for (const auto& assembly : AllRunning())
    consider(*running.insert(KeyOfAssembly(assembly->order().id)).first, Summary::Of(assembly->Snapshot()));
  ended_.Visit([&](const std::string& key, const Summary& summary) {
    if (!running.contains(key)) consider(key, summary);
  });
  for (auto each = std::next(newest.begin(), static_cast<std::ptrdiff_t>(std::min(skipped, newest.size())));
       each != newest.end(); ++each) {
    page.items.push_back(std::move(each->second));
  }
  return page;
}

void Engine::ScheduleUpkeep() {
  const Config& config = workshop().config;
  const Duration pause = std::clamp<Duration>(std::min(config.keep_files, config.assembly_timeout) / 4,
                                              std::chrono::milliseconds(50), std::chrono::minutes(1));
  timer_.After(pause, [this] {
    std::ignore = upkeep_.Submit([this] { Upkeep(); });
    ScheduleUpkeep();
  });
}

void Engine::Upkeep() {
  const Duration timeout = workshop().config.assembly_timeout;
  const std::optional<Time> now = deletion_clock_.Now();
  for (const auto& assembly : AllRunning()) {
    assembly->ForgoTus();  // A restart loses the timers that do this.
    if (!assembly->ended() && (!now || *now - TimeFromMicros(assembly->order().created) < timeout)) continue;
    std::ignore = assembly->End(
        {"ASSEMBLY_EXPIRED",
         fmt::format("the Assembly did not end within media.assembly_timeout, which is {}", FormatDuration(timeout))});
  }
  if (now) ended_.Expire(*now);
}

}  // namespace manx::media
