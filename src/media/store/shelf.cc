#include "media/store/shelf.h"

#include "base/text.h"
#include "media/common/crypto.h"
#include "storage/checked_file.h"

namespace manx::media {

Status Shelf::CheckFit(const Json& entry, bool name_is_taken, std::size_t others) {
  if (name_is_taken) return Fail(ErrorCode::kConflict, "the name {} is taken", Quote(TextOf(entry, "name")));
  if (JsonText(entry).size() > kEntryBytesMax) return Fail(ErrorCode::kTooLarge, "it is over {} bytes", kEntryBytesMax);
  if (others >= kEntriesMax) return InvalidArgument("there are {} already, which is the most", kEntriesMax);
  return {};
}

Status LocalShelf::Open() {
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

Result<Json> LocalShelf::Find(const std::string& account, const std::string& id_or_name) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = entries_.find(id_or_name);
      found != entries_.end() && TextOf(found->second, "account") == account)
    return Result<Json>(tl::in_place, found->second);
  for (const auto& [id, entry] : entries_) {
    if (TextOf(entry, "name") == id_or_name && TextOf(entry, "account") == account)
      return Result<Json>(tl::in_place, entry);
  }
  return Result<Json>(tl::in_place);
}

Result<std::vector<Json>> LocalShelf::List(const std::string& account) const {
  const std::lock_guard lock(mutex_);
  std::vector<Json> list;
  for (const auto& [id, entry] : entries_) {
    if (TextOf(entry, "account") == account) list.emplace_back(entry).erase("content");
  }
  return list;
}

Status LocalShelf::Put(const Json& entry) {
  const std::lock_guard changing(changing_);
  const std::string id = TextOf(entry, "id");
  MANX_ASSIGN(const Json twin, Find(TextOf(entry, "account"), TextOf(entry, "name")));
  MANX_TRY(CheckFit(entry, !twin.is_null() && TextOf(twin, "id") != id, entries_.size() - entries_.count(id)));
  MANX_ASSIGN(const std::string sealed, vault_.Seal(entry));
  MANX_TRY(Settle());
  unsettled_ = id;
  MANX_TRY(storage::WriteChecked(files_, folder_ / id, sealed));
  unsettled_.clear();
  const std::lock_guard lock(mutex_);
  entries_[id] = entry;
  return {};
}

Status LocalShelf::Remove(const std::string& id) {
  const std::lock_guard changing(changing_);
  MANX_TRY(Settle());
  unsettled_ = id;
  MANX_TRY(files_.Remove(folder_ / id));
  unsettled_.clear();
  const std::lock_guard lock(mutex_);
  entries_.erase(id);
  return {};
}

Status LocalShelf::Settle() {
  if (unsettled_.empty()) return {};
  if (const auto found = entries_.find(unsettled_); found != entries_.end()) {
    MANX_ASSIGN(const std::string sealed, vault_.Seal(found->second));
    MANX_TRY(storage::WriteChecked(files_, folder_ / unsettled_, sealed));
  } else if (Status removed = files_.Remove(folder_ / unsettled_);
             !removed && removed.error().code != ErrorCode::kNotFound) {
    return removed;
  }
  unsettled_.clear();
  return {};
}

}  // namespace manx::media
