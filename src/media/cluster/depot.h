// Files as all nodes share them. A file is a list of pieces in PostgreSQL, and each piece an object in the bucket that
// never changes. So an upload grows from any node without being joined, a second name costs no copy, and a file comes
// to count in the same transaction as the journal's entry about it. A piece is listed before its object is written, so
// the bucket holds nothing that the database does not know of.
#pragma once

#include <vector>

#include "media/cluster/bucket.h"
#include "media/cluster/patience.h"
#include "postgres/database.h"

namespace manx::media {

// A folder is an Assembly's key, or kStoredFolder. A file that is missing is kNotFound, as is an Assembly's folder that
// has expired. Safe to call from any thread but an event loop.
class Depot {
 public:
  static constexpr std::uint64_t kPieceBytes = 16 << 20;

  struct Name {
    std::string folder;
    std::string name;
  };

  struct Piece {
    std::uint64_t start = 0;
    std::uint64_t size = 0;  // 0 only as the one piece of an empty file, which has no object.
    std::string object;
  };

  Depot(storage::FileSystem& files, postgres::Database& database, Bucket& bucket)
      : files_(files), database_(database), bucket_(bucket) {}

  // Makes the bytes of `source` from `begin` to `end` the piece at `start`. Nobody may read the file before its last
  // piece is in.
  Status Put(const Name& file, std::uint64_t start, const storage::File& source, std::uint64_t begin, std::uint64_t end,
             const GiveUp& give_up = nullptr);

  // These wait out an outage, and end early when `give_up` says so. Without one they do neither.
  Status Send(const Path& path, std::uint64_t size, const Name& file, const GiveUp& give_up);
  Status Fetch(const Name& file, const Path& path, const GiveUp& give_up);

  // In order.
  Result<std::vector<Piece>> PiecesOf(const Name& file);
  // Writes the piece's bytes at `offset`.
  Status Copy(const Piece& piece, storage::File& into, std::uint64_t offset, const GiveUp& give_up = nullptr);
  // For reading only, by one thread at a time.
  Result<std::unique_ptr<storage::File>> Open(const Name& file);
  Status Remove(const Name& file);

  // These are for a transaction.
  // Gives a file a second name. A name that exists is fine.
  static Status Link(postgres::Connection& connection, const Name& from, const Name& to);
  // Moves the pieces of `from` to the file `to` of its folder, in place of those from the same start on.
  static Status Splice(postgres::Connection& connection, const Name& from, const std::string& to);
  // The transaction has locked the Assemblies, and marked them as without files or deleted them.
  static Status RemoveFolders(postgres::Connection& connection, const std::vector<std::string>& folders);

  // Deletes some of the objects that no file has any more, and says whether more may be left.
  Result<bool> EmptyTrash();

 private:
  storage::FileSystem& files_;
  postgres::Database& database_;
  Bucket& bucket_;
};

}  // namespace manx::media
