#include "media/store/shelf.h"

#include "base/text.h"
#include "media/common/crypto.h"
#include "storage/checked_file.h"

namespace manx::media {

Status Shelf::Open() {
  MANX_TRY(files_.CreateFolder(folder_));
  MANX_ASSIGN(const auto names, files_.List(folder_));
  for (const std::string& name : names) {
    if (!IsHex(name)) continue;
    MANX_ASSIGN(const std::string sealed, storage::ReadChecked(files_, folder_ / name));
    auto entry = vault_.Unseal(sealed);
    if (!entry) return Within((folder_ / name).string(), entry.error());
    entries_[name] = std::move(*entry);
  }
  return {};
}

Json Shelf::Find(const std::string& account, const std::string& id_or_name) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = entries_.find(id_or_name);
      found != entries_.end() && TextOf(found->second, "account") == account)
    return found->second;
  for (const auto& [id, entry] : entries_) {
    if (TextOf(entry, "name") == id_or_name && TextOf(entry, "account") == account) return entry;
  }
  return nullptr;
}

std::vector<Json> Shelf::List(const std::string& account) const {
  const std::lock_guard lock(mutex_);
  std::vector<Json> list;
  for (const auto& [id, entry] : entries_) {
    if (TextOf(entry, "account") == account) list.emplace_back(entry).erase("content");
  }
  return list;
}

Status Shelf::Put(const Json& entry) {
  const std::lock_guard changing(changing_);
  const std::string id = TextOf(entry, "id");
  if (const Json twin = Find(TextOf(entry, "account"), TextOf(entry, "name"));
      !twin.is_null() && TextOf(twin, "id") != id) {
    return Fail(ErrorCode::kConflict, "the name {} is taken", Quote(TextOf(entry, "name")));
  }
  if (JsonText(entry).size() > kEntryBytesMax) return Fail(ErrorCode::kTooLarge, "it is over {} bytes", kEntryBytesMax);
  if (entries_.size() >= kEntriesMax && !entries_.contains(id))
    return InvalidArgument("there are {} already, which is the most", kEntriesMax);
  MANX_TRY(storage::WriteChecked(files_, folder_ / id, vault_.Seal(entry)));
  const std::lock_guard lock(mutex_);
  entries_[id] = entry;
  return {};
}

Status Shelf::Remove(const std::string& id) {
  const std::lock_guard changing(changing_);
  MANX_TRY(files_.Remove(folder_ / id));
  const std::lock_guard lock(mutex_);
  entries_.erase(id);
  return {};
}

}  // namespace manx::media
