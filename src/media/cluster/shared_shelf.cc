#include "media/cluster/shared_shelf.h"

#include "media/common/crypto.h"

namespace manx::media {
namespace {

// Rows are ordered by the first column, so an id beats a name.
constexpr const char* kFind =
    "SELECT id <> $3, id, entry FROM media_shelves WHERE shelf = $1 AND account = $2 AND (id = $3 OR name = $4) ORDER "
    "BY 1";

std::string IdIn(const std::string& text) { return IsHex(text) ? text : ""; }

}  // namespace

Result<Json> SharedShelf::Find(const std::string& account, const std::string& id_or_name) const {
  MANX_ASSIGN(const auto rows, database_.Run(kFind, {name_, account, IdIn(id_or_name), DeriveToken(id_or_name)}));
  return rows.empty() ? Result<Json>(tl::in_place) : vault_.Unseal(rows.Text(0, 2));
}

Result<std::vector<Json>> SharedShelf::List(const std::string& account) const {
  MANX_ASSIGN(const auto rows,
              database_.Run("SELECT outline FROM media_shelves WHERE shelf = $1 AND account = $2 ORDER BY id",
                            {name_, account}));
  std::vector<Json> list;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    MANX_ASSIGN(list.emplace_back(), vault_.Unseal(rows.Text(row, 0)));
  }
  return list;
}

Status SharedShelf::Put(const Json& entry) {
  const std::string id = TextOf(entry, "id");
  const std::string account = TextOf(entry, "account");
  const std::string name = TextOf(entry, "name");
  Json outline = entry;
  outline.erase("content");
  MANX_ASSIGN(const std::string sealed_outline, vault_.Seal(outline));
  MANX_ASSIGN(const std::string sealed, vault_.Seal(entry));
  return database_.Transact([&](postgres::Connection& connection) -> Status {
    // Changes are rare, and reads go on.
    MANX_TRY(connection.Run("LOCK TABLE media_shelves IN SHARE ROW EXCLUSIVE MODE"));
    MANX_ASSIGN(const auto twins, connection.Run(kFind, {name_, account, IdIn(name), DeriveToken(name)}));
    MANX_ASSIGN(const auto others,
                connection.Run("SELECT count(*) FROM media_shelves WHERE shelf = $1 AND id <> $2", {name_, id}));
    MANX_TRY(CheckFit(entry, !twins.empty() && twins.Text(0, 1) != id, static_cast<std::size_t>(others.Int(0, 0))));
    MANX_TRY(
        connection.Run("INSERT INTO media_shelves VALUES ($1, $2, $3, $4, $5, $6) "
                       "ON CONFLICT (shelf, id) DO UPDATE SET name = $4, outline = $5, entry = $6",
                       {name_, id, account, DeriveToken(name), sealed_outline, sealed}));
    return {};
  });
}

Status SharedShelf::Remove(const std::string& id) {
  MANX_TRY(database_.Run("DELETE FROM media_shelves WHERE shelf = $1 AND id = $2", {name_, id}));
  return {};
}

}  // namespace manx::media
