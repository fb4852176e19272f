#include "media/cluster/shared_engine.h"

#include "base/check.h"
#include "base/logging.h"
#include "media/cluster/piece_writer.h"
#include "media/cluster/records.h"
#include "media/cluster/tables.h"
#include "media/cluster/upkeep.h"
#include "media/cluster/worker.h"

namespace manx::media {
namespace {

using postgres::Connection;

constexpr std::chrono::milliseconds kListenPause{200};

class SharedClaim final : public Engine::Claim {
 public:
  SharedClaim(const Engine& engine, Backends& backends, Copies& copies, std::string claimed_id, Ticket form)
      : Claim(std::move(claimed_id)), engine_(engine), backends_(backends), copies_(copies), form_(std::move(form)) {}

  // If this fails, the lease runs out and another node does it.
  ~SharedClaim() override {
    if (!used_) std::ignore = DropClaim(backends_.database, form_);
  }

  std::unique_ptr<Intake> NewFile() override {
    const std::string blob = RandomToken();
    return std::make_unique<PieceWriter>(backends_, Depot::Name{key, blob}, blob);
  }

  Status Adopt(const std::string& other_key, const std::string& blob) override {
    return backends_.database.Transact(
        [&](Connection& connection) { return Depot::Link(connection, {other_key, blob}, {key, blob}); });
  }

  Outcome<std::shared_ptr<Assembly>> Start(Instructions instructions, const Assembly::Opening& opening) override {
    instructions.order.id = id;
    MANX_ASSIGN(auto assembly,
                copies_.Launch(std::move(instructions), opening, std::bind_front(&SharedClaim::Admit, this)));
    used_ = true;
    return assembly;
  }

 private:
  Outcome<> Admit(Connection& connection) const {
    MANX_ASSIGN(const auto rows, connection.Run(R"sql(
        SELECT (SELECT count(*) FROM media_assemblies WHERE has_files AND ended = 0 AND type IS NOT NULL)
        FROM media_jobs WHERE id = $1 AND lease = $2 FOR UPDATE)sql",
                                                {form_.lease->id, form_.lease->token}));
    if (rows.empty())
      return Refuse(503, "SERVER_500", "this node lost touch with PostgreSQL during the form; send it again");
    if (std::cmp_greater_equal(rows.Int(0, 0), backends_.workshop.config.assemblies_max))
      return engine_.TooManyRunning();
    return {};
  }

  const Engine& engine_;
  Backends& backends_;
  Copies& copies_;
  const Ticket form_;
  bool used_ = false;
};

class SharedEngine final : public ClusterEngine {
 public:
  SharedEngine(Workshop& home, Duties duties)
      : ClusterEngine(home),
        takes_part_(duties.uploads || duties.encodes),
        backends_(home, *duties.database),
        copies_(backends_, [this](const Record& record) { CountEnd(record); }),
        worker_(backends_, copies_, duties),
        upkeep_(*this, backends_, copies_) {}
  ~SharedEngine() override { Stop(); }

  Status Open() override {
    if (!takes_part_) return {};
    Discard(workshop().layout.root);
    MANX_TRY(workshop().files.CreateFolder(workshop().layout.Temp()));
    if (const auto keys = workshop().vault.keys(); !keys) {
      if (keys.error().code == ErrorCode::kConflict) return Failure(keys.error());
      LogWarning("media waits for its back ends: {}", keys.error().message);
    }
    backends_.leases.Start();
    copies_.Start();
    worker_.Start();
    upkeep_.Start();
    listener_.Start("media-notices", Duration(), [this] { Listen(); });
    return {};
  }

  void HandJobsBack() override { worker_.BeginStop(); }
  void CancelTransfers() override { backends_.bucket.Stop(); }

  void Stop() override {
    HandJobsBack();
    CancelTransfers();
    timer().Stop();
    worker_.Stop();
    upkeep_.Stop();
    listener_.Stop();
    copies_.Stop();
    backends_.leases.Stop();
  }

  Outcome<std::shared_ptr<Assembly>> Running(const std::string& key) override {
    if (!IsHex(key)) return nullptr;
    MANX_ASSIGN(auto assembly, copies_.Find(key));
    return assembly;
  }

  Outcome<Record> RecordOf(const std::string& key) override {
    if (!IsHex(key)) return NoSuchAssembly();
    MANX_ASSIGN(const auto assembly, copies_.Find(key));
    if (assembly) return assembly->Snapshot();
    auto record = LoadRecord(backends_.database, key);
    if (record) return std::move(*record);
    return record.error().code == ErrorCode::kNotFound ? NoSuchAssembly() : Refusal(record.error());
  }

  Result<Page> List(const std::string& account, const std::string& type, const ListWindow& window) override {
    return ListRecords(backends_.database, account, type, window);
  }

  Result<std::unique_ptr<storage::File>> OpenFile(const std::string& folder, const std::string& name) override {
    return backends_.depot.Open({folder, name});
  }

  Status RemoveStored(const std::string& name) override { return backends_.depot.Remove({kStoredFolder, name}); }

 private:
  Outcome<std::unique_ptr<Claim>> NewClaim(std::string id) override {
    Task form{KeyOfAssembly(id), QueueLane::kChores, kFormChore};
    std::string token = RandomToken();
    bool is_free = false;
    MANX_TRY(backends_.database.Transact([&](Connection& connection) -> Status {
      MANX_ASSIGN(is_free, AddClaim(connection, form.key));
      return is_free ? backends_.queue.AddClaimed(connection, form, token) : Status();
    }));
    if (!is_free) return IdIsTaken();
    return std::make_unique<SharedClaim>(*this, backends_, copies_, std::move(id),
                                         backends_.queue.Hold(std::move(form), std::move(token)));
  }

  Status Owe(const std::string& key, const Delivery& delivery, Notified done) override {
    return worker_.Owe(key, delivery, std::move(done));
  }

  Result<std::vector<std::string>> AwaitNotices() {
    if (!listening_) {
      MANX_ASSIGN(listening_, backends_.database.Connect());
      MANX_TRY(listening_->Listen(kChannel));
    }
    return listening_->AwaitNotices(kListenPause);
  }

  void Listen() {
    const auto notices = AwaitNotices();
    if (!notices) {
      listening_.reset();
      return std::this_thread::sleep_for(kListenPause);
    }
    for (const std::string& notice : *notices) {
      if (notice.starts_with(kUploadWanted)) backends_.leases.RenewNow();
      if (notice.starts_with(kJobsCame)) worker_.Wake();
      if (!notice.empty()) copies_.NoteChange(notice.substr(1));
    }
  }

  const bool takes_part_;
  Backends backends_;
  Copies copies_;
  Worker worker_;
  Upkeep upkeep_;
  std::optional<Connection> listening_;
  Pacer listener_;
};

}  // namespace

std::unique_ptr<ClusterEngine> NewSharedEngine(Workshop& workshop, Duties duties) {
  MANX_CHECK(duties.database != nullptr);  // No node serves with a bucket alone.
  return std::make_unique<SharedEngine>(workshop, duties);
}

}  // namespace manx::media
