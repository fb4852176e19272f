#include "media/cluster/shared_keys.h"

#include "media/common/crypto.h"

namespace manx::media {
namespace {

constexpr std::string_view kConfigured = "configured";
constexpr std::string_view kDrawn = "drawn";

// Of several nodes that do this at once, one succeeds.
Result<bool> Announce(postgres::Database& database, std::string_view origin, const std::string& object,
                      const std::string& key) {
  Vault vault;
  vault.Open({key});
  MANX_ASSIGN(const std::string proof, vault.Seal(Json()));
  MANX_ASSIGN(const auto rows, database.Run("INSERT INTO media_keys VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                                            {origin, object, proof}));
  return rows.affected() == 1;
}

Status Draw(postgres::Database& database, Bucket& bucket) {
  const std::string key = RandomBytes(Vault::kKeyBytes);
  const std::string object = "keys/" + RandomToken();
  MANX_TRY(bucket.Write(object, key));
  MANX_ASSIGN(const bool is_first, Announce(database, kDrawn, object, key));
  if (!is_first) std::ignore = bucket.Delete(object);
  return {};
}

}  // namespace

Result<Vault::Keys> FetchSharedKeys(postgres::Database& database, Bucket& bucket, const std::string& configured_key) {
  const char* const sql = "SELECT origin, object, proof FROM media_keys ORDER BY origin";
  if (!configured_key.empty()) MANX_TRY(Announce(database, kConfigured, "", Vault::KeyOf(configured_key)));
  MANX_ASSIGN(auto rows, database.Run(sql));
  if (rows.empty()) {
    MANX_TRY(Draw(database, bucket));
    MANX_ASSIGN(rows, database.Run(sql));
  }
  Vault::Keys keys;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    std::string& key = keys.emplace_back(Vault::KeyOf(configured_key));
    if (rows.Text(row, 0) == kDrawn) {
      const std::string object(rows.Text(row, 1));
      const Status read = bucket.Read(object, 0, Vault::kKeyBytes, [&](std::uint64_t place, std::string_view bytes) {
        return key.replace(place, bytes.size(), bytes), Status();
      });
      if (!read) return Within("media's encryption key", read.error());
    }
    Vault vault;
    vault.Open({key});
    if (!vault.Unseal(rows.Text(row, 2)))
      return Fail(ErrorCode::kConflict,
                  "media in PostgreSQL is encrypted with another key; give every node the same media.encryption_key");
  }
  return keys;
}

}  // namespace manx::media
