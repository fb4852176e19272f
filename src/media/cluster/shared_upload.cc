#include "media/cluster/shared_upload.h"

#include <thread>

#include "media/cluster/shared_assembly.h"
#include "media/cluster/tables.h"

namespace manx::media {
namespace {

using postgres::Connection;
using postgres::Value;

// How long the writer has to save its bytes and let go.
constexpr std::chrono::seconds kYieldWait{3};
constexpr std::chrono::milliseconds kYieldPoll{20};

}  // namespace

SharedUpload::SharedUpload(Backends& backends, SharedAssembly& assembly, const TusUpload& saved)
    : ResumableUpload(assembly, saved), backends_(backends), owner_(assembly), id_(saved.id) {}

bool SharedUpload::HasWriter() const {
  const auto rows = backends_.database.Run("SELECT FROM media_uploads WHERE id = $1 AND lease IS NOT NULL", {id_});
  return rows && !rows->empty();
}

Result<std::string> SharedUpload::TakeRow(const std::string& token) {
  for (const auto until = std::chrono::steady_clock::now() + kYieldWait;; std::this_thread::sleep_for(kYieldPoll)) {
    MANX_ASSIGN(const auto taken, backends_.database.Run(R"sql(
        INSERT INTO media_uploads AS held (id, key, lease, due) VALUES ($1, $2, $3, now() + $4 * interval '1 us')
        ON CONFLICT (id) DO UPDATE SET lease = $3, due = excluded.due, wanted = false, progress = 0
        WHERE held.lease IS NULL OR held.due < now() OR $5 RETURNING fingerprint)sql",
                                                         {id_, owner_.key(), token, backends_.leases.span().count(),
                                                          std::chrono::steady_clock::now() > until}));
    if (!taken.empty()) return std::string(taken.Text(0, 0));
    MANX_TRY(backends_.database.Transact([&](Connection& connection) -> Status {
      MANX_ASSIGN(const auto asked,
                  connection.Run("UPDATE media_uploads SET wanted = true WHERE id = $1 AND NOT wanted", {id_}));
      return asked.affected() == 0 ? Status() : connection.Notify(kChannel, kUploadWanted + owner_.key());
    }));
  }
}

Outcome<> SharedUpload::Acquire(TusUpload& saved) {
  std::string token = RandomToken();
  MANX_ASSIGN(const std::string fingerprint, TakeRow(token));
  const auto on_wanted = [weak = owner_.weak_from_this(), id = id_] {
    const auto assembly = weak.lock();
    if (const auto upload = std::static_pointer_cast<SharedUpload>(assembly ? assembly->Resumable(id) : nullptr))
      upload->Yield([&] { return upload->lease_->wanted.load(); });
  };
  lease_ = backends_.leases.Hold(Lease::Table::kUploads, id_, std::move(token), on_wanted);
  const auto load = [&]() -> Outcome<> {
    MANX_TRY(owner_.Refresh());
    MANX_ASSIGN(saved, owner_.TusOf(id_));
    MANX_ASSIGN(saved_bytes_, Fingerprint::Load(fingerprint));
    if (!saved.finished) saved.offset = saved_bytes_.size();
    StartWriter();
    return {};
  };
  Outcome<> loaded = load();
  if (!loaded) Release();
  return loaded;
}

Depot::Name SharedUpload::Pending() const { return {owner_.key(), id_ + "." + lease_->token}; }

void SharedUpload::StartWriter() {
  writer_ = std::make_unique<PieceWriter>(backends_, Depot::Name{owner_.key(), id_}, Pending().name, saved_bytes_);
}

// What fails here, the next request and the folder's expiry make up for.
void SharedUpload::Release() {
  if (writer_ && writer_->has_pending()) std::ignore = backends_.depot.Remove(Pending());
  std::ignore = backends_.database.Run("UPDATE media_uploads SET lease = NULL WHERE id = $1 AND lease = $2",
                                       {id_, lease_->token});
  writer_.reset();
  lease_.reset();
}

Status SharedUpload::Write(std::string_view bytes) {
  MANX_TRY(writer_->Append(bytes));
  lease_->progress = static_cast<std::int64_t>(writer_->size());
  return {};
}

Outcome<> SharedUpload::CheckHeld(Connection& connection) const {
  MANX_ASSIGN(const auto rows, connection.Run("SELECT FROM media_uploads WHERE id = $1 AND lease = $2 FOR UPDATE",
                                              {id_, lease_->token}));
  return rows.empty() ? Displaced() : Outcome<>();
}

Outcome<> SharedUpload::Persist(const TusUpload& /*saved*/, const TusUpload& next) {
  std::optional<File> file;
  if (next.finished) {
    MANX_ASSIGN(file, writer_->Finish(next.name));
    file->field = next.field;
    file->tus_id = next.id;
  }
  MANX_TRY(writer_->Flush());
  const auto keep = [&](Connection& connection) -> Outcome<> {
    MANX_TRY(Depot::Splice(connection, Pending(), id_));
    MANX_TRY(connection.Run("UPDATE media_uploads SET saved = $2, fingerprint = $3 WHERE id = $1",
                            {id_, next.offset, Value::Bytes(writer_->fingerprint().Saved())}));
    return {};
  };
  MANX_TRY(owner_.SaveHeldTus(next, file ? &*file : nullptr, std::bind_front(&SharedUpload::CheckHeld, this), keep));
  writer_->NoteSpliced();
  saved_bytes_ = writer_->fingerprint();
  return {};
}

Status SharedUpload::Rewind() {
  if (writer_->has_pending()) {
    if (Status removed = backends_.depot.Remove(Pending()); !removed && IsOutage(removed.error())) return removed;
  }
  StartWriter();
  return {};
}

Outcome<> SharedUpload::Erase() {
  return owner_.DropHeldTus(id_, [&](Connection& connection) -> Outcome<> {
    MANX_TRY(CheckHeld(connection));
    MANX_TRY(
        connection.Run("WITH bytes AS (DELETE FROM media_pieces WHERE folder = $1 AND name = $2) "
                       "DELETE FROM media_uploads WHERE id = $2",
                       {owner_.key(), id_}));
    return {};
  });
}

}  // namespace manx::media
