#include "media/engine/local_engine.h"

#include <algorithm>

#include "base/logging.h"
#include "media/common/crypto.h"
#include "media/files/blob.h"

namespace manx::media {

class LocalEngine::LocalClaim final : public Claim {
 public:
  LocalClaim(LocalEngine& engine, std::string claimed_id)
      : Claim(std::move(claimed_id)), folder(engine.workshop().layout.Temp() / key), engine_(engine) {}

  ~LocalClaim() override {
    if (used) return;
    DiscardAtOnce(engine_.workshop().files, folder);
    const std::lock_guard lock(engine_.mutex_);
    engine_.claimed_.erase(key);
  }

  std::unique_ptr<Intake> NewFile() override {
    return std::make_unique<IncomingFile>(engine_.workshop(), folder / RandomToken());
  }

  Status Adopt(const std::string& other_key, const std::string& blob) override {
    return LinkBlob(engine_.workshop().layout.Temp() / other_key / blob, folder / blob);
  }

  Outcome<std::shared_ptr<Assembly>> Start(Instructions instructions, const Assembly::Opening& opening) override {
    return engine_.Start(*this, std::move(instructions), opening);
  }

  const Path folder;
  bool used = false;

 private:
  LocalEngine& engine_;
};

LocalEngine::LocalEngine(Workshop& workshop)
    : Engine(workshop),
      runner_(workshop),
      home_{workshop, runner_, [this](const Record& record) { return Retire(record); }},
      ended_(workshop),
      notifier_(workshop, ended_, timer()),
      deletion_clock_(clock_, std::chrono::hours(1)),
      upkeep_("media-upkeep", 1, 1, workshop.metrics) {}

Status LocalEngine::Open() {
  MANX_TRY(workshop().Open());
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
    if (key.ends_with(kDoomedEnding)) Discard(temp / key);
    if (!IsHex(key) || ended_.Has(key)) continue;
    const auto assembly = LocalAssembly::Restore(home_, key);
    const std::lock_guard lock(mutex_);
    if (!assembly) {
      LogWarning("an Assembly cannot go on, and its files stay where they are: {}", assembly.error().message);
      claimed_.insert(key);
    } else if (*assembly == nullptr) {
      DiscardAtOnce(workshop().files, temp / key);
    } else if (!ended_.Has(key)) {
      const Order& order = (*assembly)->order();
      latest = std::max(latest, order.created);
      if (!order.nonce.empty()) nonces_.emplace(order.account, order.nonce);
      running_[key] = *assembly;
      running_count().Add(1);
    }
  }
  if (latest != 0) deletion_clock_.Recall(TimeFromMicros(latest));
  for (const auto& assembly : AllRunning()) assembly->Resume();
  ScheduleUpkeep();
  return {};
}

void LocalEngine::Stop() {
  runner_.Stop();
  notifier_.Stop();
  timer().Stop();
  upkeep_.Stop();
  for (const auto& assembly : AllRunning()) assembly->Seal();
}

Outcome<std::unique_ptr<Engine::Claim>> LocalEngine::NewClaim(std::string id) {
  const std::string key = KeyOfAssembly(id);
  {
    const std::lock_guard lock(mutex_);
    if (claimed_.contains(key) || running_.contains(key) || ended_.Has(key)) return IdIsTaken();
    claimed_.insert(key);
  }
  auto claim = std::make_unique<LocalClaim>(*this, std::move(id));
  MANX_TRY(workshop().files.CreateFolder(claim->folder));
  return claim;
}

Outcome<std::shared_ptr<Assembly>> LocalEngine::Start(LocalClaim& claim, Instructions instructions,
                                                      const Assembly::Opening& opening) {
  instructions.order.id = claim.id;
  const std::pair nonce(instructions.order.account, instructions.order.nonce);
  std::unique_lock lock(mutex_);
  if (std::cmp_greater_equal(running_count().value(), workshop().config.assemblies_max)) return TooManyRunning();
  if (!nonce.second.empty() && (ended_.HasNonce(nonce.first, nonce.second) || !nonces_.insert(nonce).second))
    return NonceIsUsed();
  running_count().Add(1);
  lock.unlock();
  auto assembly = LocalAssembly::Create(home_, std::move(instructions), opening);
  lock.lock();
  if (!assembly) {
    running_count().Add(-1);
    nonces_.erase(nonce);
    return Refusal(assembly.error());
  }
  claim.used = true;
  claimed_.erase(claim.key);
  running_[claim.key] = *assembly;
  lock.unlock();
  (*assembly)->Resume();
  return *assembly;
}

Status LocalEngine::Owe(const std::string& key, const Delivery& delivery, Notified done) {
  return notifier_.Add(key, delivery, std::move(done));
}

Status LocalEngine::Retire(const Record& record) {
  MANX_TRY(ended_.Save(record));
  CountEnd(record);
  notifier_.Deliver(record);
  const std::lock_guard lock(mutex_);
  nonces_.erase({record.order.account, record.order.nonce});
  running_count().Add(-static_cast<std::int64_t>(running_.erase(KeyOfAssembly(record.order.id))));
  return {};
}

Outcome<std::shared_ptr<Assembly>> LocalEngine::Running(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = running_.find(key);
  return found == running_.end() ? nullptr : found->second;
}

std::vector<std::shared_ptr<LocalAssembly>> LocalEngine::AllRunning() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<LocalAssembly>> all;
  all.reserve(running_.size());
  for (const auto& [key, assembly] : running_) all.push_back(assembly);
  return all;
}

Outcome<Record> LocalEngine::RecordOf(const std::string& key) {
  if (const auto assembly = *Running(key)) return assembly->Snapshot();
  auto record = ended_.Load(key);
  if (record) return std::move(*record);
  if (record.error().code != ErrorCode::kNotFound) return Refusal(record.error());
  return NoSuchAssembly();
}

Result<Engine::Page> LocalEngine::List(const std::string& account, const std::string& type, const ListWindow& window) {
  // Only the newest that can reach the page are kept.
  std::map<std::pair<std::int64_t, std::string>, std::string, std::greater<>> newest;
  Page page;
  const auto consider = [&](const std::string& key, const Summary& summary) {
    if ((!account.empty() && account != summary.account) || (type != "all" && type != summary.Type()) ||
        !window.Admits(summary.created, summary.item))
      return;
    ++page.count;
    newest.emplace(std::pair(summary.created, key), summary.item);
    if (newest.size() > window.skipped + window.size) newest.erase(std::prev(newest.end()));
  };
  std::set<std::string> running;
  for (const auto& assembly : AllRunning())
    consider(*running.insert(assembly->key()).first, Summary::Of(assembly->Snapshot()));
  ended_.Visit([&](const std::string& key, const Summary& summary) {
    if (!running.contains(key)) consider(key, summary);
  });
  for (auto each = std::next(newest.begin(), static_cast<std::ptrdiff_t>(std::min(window.skipped, newest.size())));
       each != newest.end(); ++each) {
    page.items.push_back(std::move(each->second));
  }
  return page;
}

Result<std::unique_ptr<storage::File>> LocalEngine::OpenFile(const std::string& folder, const std::string& name) {
  return OpenBlob(workshop().files, workshop().layout.Folder(folder) / name);
}

Status LocalEngine::RemoveStored(const std::string& name) {
  return RemoveBlob(workshop().files, workshop().layout.Stored() / name);
}

void LocalEngine::ScheduleUpkeep() {
  timer().After(UpkeepPause(), [this] {
    std::ignore = upkeep_.Submit([this] { Upkeep(); });
    ScheduleUpkeep();
  });
}

void LocalEngine::Upkeep() {
  const Duration timeout = workshop().config.assembly_timeout;
  const std::optional<Time> now = deletion_clock_.Now();
  for (const auto& assembly : AllRunning()) {
    assembly->ForgoTus();  // A restart loses the timers that do this.
    if (!assembly->ended() && (!now || *now - TimeFromMicros(assembly->order().created) < timeout)) continue;
    std::ignore = assembly->End(Expired());
  }
  if (now) ended_.Expire(*now);
}

}  // namespace manx::media
