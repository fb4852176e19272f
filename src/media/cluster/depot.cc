#include "media/cluster/depot.h"

#include <algorithm>

#include "media/common/crypto.h"
#include "media/files/read_only_file.h"

namespace manx::media {
namespace {

using postgres::Value;

constexpr std::uint64_t kWindowBytes = 1 << 20;
constexpr std::size_t kTrashBatch = 64;

Failure NoSuchFile() { return Fail(ErrorCode::kNotFound, "there is no such file; it may have expired"); }
Failure GivenUp() { return Fail(ErrorCode::kUnavailable, "the transfer was given up"); }

// Keeps the folder from expiring until the transaction ends.
constexpr const char* kFolderLives =
    "($1 = 'stored' OR EXISTS (SELECT FROM media_assemblies WHERE key = $1 AND has_files FOR SHARE))";

class DepotFile final : public ReadOnlyFile {
 public:
  DepotFile(Bucket& bucket, std::vector<Depot::Piece> pieces) : bucket_(bucket), pieces_(std::move(pieces)) {}

  Status Read(std::uint64_t offset, std::size_t count, Buffer& out) const override {
    for (const std::uint64_t end = std::min(offset + count, *Size()); offset < end;) {
      if (offset < window_start_ || offset >= window_start_ + window_.size()) MANX_TRY(Fill(offset, end));
      const std::string_view part = window_.view().substr(offset - window_start_, end - offset);
      out.Append(part);
      offset += part.size();
    }
    return {};
  }

  [[nodiscard]] Result<std::uint64_t> Size() const override { return pieces_.back().start + pieces_.back().size; }

 private:
  // A small file takes one request. Of a large one, a small read is a look at its head or a short range.
  Status Fill(std::uint64_t offset, std::uint64_t end) const {
    const Depot::Piece& piece = *std::prev(std::ranges::upper_bound(pieces_, offset, {}, &Depot::Piece::start));
    const bool reads_ahead = *Size() <= kWindowBytes || end - offset >= kWindowBytes / 8;
    const std::uint64_t count = std::min(reads_ahead ? kWindowBytes : end - offset, piece.start + piece.size - offset);
    window_start_ = offset;
    Status read =
        bucket_.Read(piece.object, offset - piece.start, count, [&](std::uint64_t place, std::string_view bytes) {
          window_.Truncate(place);
          window_.Append(bytes);
          return Status();
        });
    if (!read) window_.Clear();
    return read;
  }

  Bucket& bucket_;
  const std::vector<Depot::Piece> pieces_;
  mutable Buffer window_;
  mutable std::uint64_t window_start_ = 0;
};

}  // namespace

Status Depot::Put(const Name& file, std::uint64_t start, const storage::File& source, std::uint64_t begin,
                  std::uint64_t end, const GiveUp& give_up) {
  const std::string object = "pieces/" + RandomToken();
  MANX_ASSIGN(const auto listed,
              database_.Run(fmt::format("INSERT INTO media_pieces SELECT $1, $2, $3, $4, $5 WHERE {} "
                                        "ON CONFLICT (folder, name, start) DO UPDATE SET size = $4, object = $5",
                                        kFolderLives),
                            {file.folder, file.name, start, end - begin, object}));
  if (listed.affected() == 0) return NoSuchFile();
  if (begin == end) return {};
  MANX_TRY(bucket_.Write(object, source, begin, end, give_up));
  // If the folder has expired meanwhile, the object's deletion may have come before the object.
  MANX_ASSIGN(const auto lost, database_.Run("INSERT INTO media_trash (object) SELECT $1 "
                                             "WHERE NOT EXISTS (SELECT FROM media_pieces WHERE object = $1)",
                                             {object}));
  return lost.affected() == 0 ? Status() : NoSuchFile();
}

Status Depot::Send(const Path& path, std::uint64_t size, const Name& file, const GiveUp& give_up) {
  MANX_ASSIGN(const auto source, files_.Open(path, storage::Access::kRead));
  MANX_ASSIGN(const std::uint64_t held, source->Size());
  if (held < size) return Fail(ErrorCode::kCorrupt, "{} has {} of its {} bytes", path.string(), held, size);
  for (std::uint64_t start = 0; start == 0 || start < size; start += kPieceBytes) {
    if (give_up && give_up()) return GivenUp();
    MANX_TRY(Patiently(give_up,
                       [&] { return Put(file, start, *source, start, std::min(size, start + kPieceBytes), give_up); }));
  }
  return {};
}

Status Depot::Fetch(const Name& file, const Path& path, const GiveUp& give_up) {
  MANX_ASSIGN(const auto pieces, Patiently(give_up, [&] { return PiecesOf(file); }));
  MANX_ASSIGN(const auto into, files_.Open(path, storage::Access::kWrite));
  for (const Piece& piece : pieces) {
    if (give_up && give_up()) return GivenUp();
    MANX_TRY(Patiently(give_up, [&] { return Copy(piece, *into, piece.start, give_up); }));
  }
  return {};
}

Result<std::vector<Depot::Piece>> Depot::PiecesOf(const Name& file) {
  MANX_ASSIGN(
      const auto rows,
      database_.Run("SELECT start, size, object FROM media_pieces WHERE folder = $1 AND name = $2 ORDER BY start",
                    {file.folder, file.name}));
  if (rows.empty()) return NoSuchFile();
  std::vector<Piece> pieces;
  for (std::uint64_t end = 0; pieces.size() < rows.size(); end += pieces.back().size) {
    const std::size_t row = pieces.size();
    if (std::cmp_not_equal(rows.Int(row, 0), end))
      return Fail(ErrorCode::kCorrupt, "a file lacks its piece at byte {}", end);
    pieces.push_back({end, static_cast<std::uint64_t>(rows.Int(row, 1)), std::string(rows.Text(row, 2))});
  }
  return pieces;
}

Status Depot::Copy(const Piece& piece, storage::File& into, std::uint64_t offset, const GiveUp& give_up) {
  if (piece.size == 0) return {};
  return bucket_.Read(
      piece.object, 0, piece.size,
      [&](std::uint64_t place, std::string_view bytes) { return into.Write(offset + place, bytes); }, give_up);
}

Result<std::unique_ptr<storage::File>> Depot::Open(const Name& file) {
  MANX_ASSIGN(auto pieces, PiecesOf(file));
  return std::make_unique<DepotFile>(bucket_, std::move(pieces));
}

Status Depot::Remove(const Name& file) {
  MANX_ASSIGN(const auto rows,
              database_.Run("DELETE FROM media_pieces WHERE folder = $1 AND name = $2", {file.folder, file.name}));
  return rows.affected() == 0 ? NoSuchFile() : Status();
}

Status Depot::Link(postgres::Connection& connection, const Name& from, const Name& to) {
  // The lock keeps the objects out of the trash until their new name is seen.
  MANX_ASSIGN(const auto rows, connection.Run(fmt::format(R"sql(
      WITH source AS (SELECT * FROM media_pieces WHERE folder = $3 AND name = $4 AND {} FOR SHARE),
           linked AS (INSERT INTO media_pieces SELECT $1, $2, start, size, object FROM source ON CONFLICT DO NOTHING)
      SELECT count(*) FROM source)sql",
                                                          kFolderLives),
                                              {to.folder, to.name, from.folder, from.name}));
  return rows.Int(0, 0) == 0 ? NoSuchFile() : Status();
}

Status Depot::Splice(postgres::Connection& connection, const Name& from, const std::string& to) {
  MANX_TRY(
      connection.Run("DELETE FROM media_pieces WHERE folder = $1 AND name = $3 AND "
                     "start >= (SELECT min(start) FROM media_pieces WHERE folder = $1 AND name = $2)",
                     {from.folder, from.name, to}));
  MANX_TRY(connection.Run("UPDATE media_pieces SET name = $3 WHERE folder = $1 AND name = $2",
                          {from.folder, from.name, to}));
  return {};
}

Status Depot::RemoveFolders(postgres::Connection& connection, const std::vector<std::string>& folders) {
  MANX_TRY(connection.Run("DELETE FROM media_pieces WHERE folder = ANY($1)", {Value::TextList(folders)}));
  return {};
}

Result<bool> Depot::EmptyTrash() {
  // An object that no piece has can never get one again. Nodes start at different places, to share the work.
  MANX_ASSIGN(const auto rows, database_.Run(R"sql(
      SELECT id, object, EXISTS (SELECT FROM media_pieces WHERE object = oldest.object)
      FROM (SELECT * FROM media_trash ORDER BY id LIMIT 64 * $1) oldest ORDER BY random() LIMIT $1)sql",
                                             {kTrashBatch}));
  std::vector<std::int64_t> done;
  std::vector<std::int64_t> refused;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Status deleted = rows.Bool(row, 2) ? Status() : bucket_.Delete(std::string(rows.Text(row, 1)));
    (deleted || !IsOutage(deleted.error()) ? done : refused).push_back(rows.Int(row, 0));
  }
  // To the back, so that objects which S3 will not delete hold up no others.
  if (!refused.empty())
    MANX_TRY(database_.Run("UPDATE media_trash SET id = DEFAULT WHERE id = ANY($1)", {Value::IntList(refused)}));
  if (!done.empty()) MANX_TRY(database_.Run("DELETE FROM media_trash WHERE id = ANY($1)", {Value::IntList(done)}));
  return rows.size() == kTrashBatch && !done.empty();
}

}  // namespace manx::media
