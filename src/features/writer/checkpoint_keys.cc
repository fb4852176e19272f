#include "features/writer/checkpoint_keys.h"

#include "base/bytes.h"
#include "base/entropy.h"
#include "base/hash.h"

namespace manx::features {
namespace {

std::string StreamPrefix(char tag, std::string_view stream) { return tag + std::string(BytesOf(HashBytes(stream))); }

}  // namespace

std::string IdsPrefix(std::string_view stream) { return StreamPrefix(kIdsTag, stream); }

std::string EncodeProgress(const Progress& progress) { return std::string(BytesOf(progress)); }

Progress DecodeProgress(std::string_view bytes) { return ByteReader(bytes).Fixed<Progress>(); }

Result<std::optional<Progress>> LoadProgress(const storage::KeyValueStore& store, std::string_view prefix) {
  std::optional<Progress> progress;
  MANX_TRY(store.Get({&prefix, 1}, [&](std::size_t, std::string_view value) { progress = DecodeProgress(value); }));
  return progress;
}

Result<std::vector<StoredTable>> ListTables(const storage::KeyValueStore& store, std::string_view stream) {
  const std::string catalog = StreamPrefix(kCatalogTag, stream);
  std::vector<StoredTable> tables;
  MANX_TRY(store.Scan(catalog, [&](std::string_view key, std::string_view value) -> Result<bool> {
    StoredTable& table = tables.emplace_back(StoredTable{std::string(key.substr(catalog.size()))});
    MANX_ASSIGN(table.layout, Layout::Decode(value));
    MANX_ASSIGN(table.progress, LoadProgress(store, table.prefix));
    return true;
  }));
  return tables;
}

Result<std::string> AddTable(storage::KeyValueStore& store, std::string_view stream, const Layout& layout) {
  std::string prefix = kTablesTag + std::string(BytesOf(FreshRandomBits()));
  MANX_ASSIGN(const auto batch, store.NewBatch());
  MANX_TRY(batch->Put(StreamPrefix(kCatalogTag, stream) + prefix, layout.Encode()));
  MANX_TRY(batch->Commit());
  return prefix;
}

Status DeleteTable(storage::KeyValueStore& store, std::string_view stream, const std::string& prefix,
                   const std::stop_token& stop) {
  MANX_TRY(store.DeletePrefix(prefix));
  MANX_TRY(store.Purge(prefix, stop));
  return store.DeletePrefix(StreamPrefix(kCatalogTag, stream) + prefix);
}

}  // namespace manx::features
