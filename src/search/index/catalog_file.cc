#include "search/index/catalog_file.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/logging.h"
#include "storage/checked_file.h"

namespace manx::search {
namespace {

constexpr std::uint64_t kCatalogVersion = 1;
constexpr std::string_view kCatalogFile = "catalog";

bool IsUuid(std::string_view text) {
  return text.size() == CatalogFile::kUuidDigits &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Buffer Encode(const Directory& directory) {
  Buffer out;
  PutVarint(out, kCatalogVersion);
  PutVarint(out, directory.indexes.size());
  for (const auto& [name, index] : directory.indexes) {
    PutText(out, name);
    PutText(out, index->uuid());
    PutSigned(out, index->identity().created_millis);
  }
  PutVarint(out, directory.aliases.size());
  for (const auto& [alias, members] : directory.aliases) {
    PutText(out, alias);
    PutVarint(out, members.size());
    for (const auto& [name, writes] : members) {
      PutText(out, name);
      PutSigned(out, writes ? static_cast<int>(*writes) : -1);
    }
  }
  for (const std::string& name : directory.once_protected) PutText(out, name);
  return out;
}

// Fills in all but the directory's indexes. Nothing when it has a form that is not known.
std::optional<std::vector<IndexIdentity>> Decode(std::string_view bytes, Directory& directory) {
  ByteReader in(bytes);
  if (in.Varint() != kCatalogVersion) return std::nullopt;
  std::vector<IndexIdentity> identities;
  for (std::uint64_t count = in.Varint(); count > 0; --count) {
    identities.push_back({std::string(in.Text()), std::string(in.Text()), in.Signed()});
    if (!IsUuid(identities.back().uuid)) return std::nullopt;
  }
  for (std::uint64_t count = in.Varint(); count > 0 && in.ok(); --count) {
    Directory::Members& members = directory.aliases[std::string(in.Text())];
    for (std::uint64_t left = in.Varint(); left > 0 && in.ok(); --left) {
      std::optional<bool>& writes = members[std::string(in.Text())];
      if (const std::int64_t flag = in.Signed(); flag >= 0) writes = flag == 1;
    }
  }
  while (!in.done()) directory.once_protected.emplace_back(in.Text());
  return in.ok() ? std::optional(std::move(identities)) : std::nullopt;
}

}  // namespace

Result<CatalogFile::Stored> CatalogFile::Read() const {
  const storage::Path file = folder_ / kCatalogFile;
  const auto folders = files_.List(folder_ / "indexes");
  if (!folders && folders.error().code != ErrorCode::kNotFound) return Failure(folders.error());
  Stored stored;
  if (folders) std::ranges::copy_if(*folders, std::inserter(stored.orphans, stored.orphans.end()), IsUuid);

  const auto bytes = storage::ReadChecked(files_, file);
  if (!bytes && bytes.error().code != ErrorCode::kNotFound) return Failure(bytes.error());
  if (!bytes && stored.orphans.empty()) return stored;
  if (!bytes) return Fail(ErrorCode::kCorrupt, "{} is missing; restore it from a backup", file.string());
  stored.has_file = true;

  auto identities = Decode(*bytes, stored.directory);
  if (!identities) return Fail(ErrorCode::kCorrupt, "{} was written by a newer version of Manx", file.string());
  stored.identities = std::move(*identities);
  for (const IndexIdentity& identity : stored.identities) stored.orphans.erase(identity.uuid);
  return stored;
}

Status CatalogFile::Replace(const Directory& before, const Directory& next) {
  const std::lock_guard lock(mutex_);
  Status written = Write(Encode(next));
  if (written) return {};
  // The new file may be in place all the same.
  meant_ = Encode(before);
  is_in_doubt_ = true;
  if (const Status undone = Write(meant_); !undone) LogWarning("{}", undone.error().message);
  return written;
}

Status CatalogFile::Settle() {
  if (!is_in_doubt_) return {};
  const std::lock_guard lock(mutex_);
  return is_in_doubt_ ? Write(meant_) : Status();
}

Status CatalogFile::Write(const Buffer& content) {
  MANX_TRY(files_.CreateFolder(folder_));
  MANX_TRY(storage::WriteChecked(files_, folder_ / kCatalogFile, content.view()));
  is_in_doubt_ = false;
  return {};
}

}  // namespace manx::search
