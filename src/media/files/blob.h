// The bytes of an upload or a result on this machine's disk, and the file of their checksums beside them.
//
// The sums come last and go first, so their file shows that the blob is finished and must exist. A blob without one,
// as an older Manx wrote them, is read unchecked. All of it is safe to call from any thread but an event loop.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "media/files/block_sums.h"
#include "storage/file_system.h"

namespace manx::media {

inline constexpr std::string_view kSumsEnding = ".sums";

// A token of so many digits, with ".ts" for a playlist's segments.
bool IsBlobName(std::string_view name, std::size_t digits);
storage::Path SumsOf(const storage::Path& blob);

// For a blob that is synced. Both names are on disk once the caller has synced the folder.
Status SaveSums(const storage::Path& blob, const BlockSums& sums);

// For reading only. A read that touches a damaged block is kCorrupt, and gives no byte.
Result<std::unique_ptr<storage::File>> OpenBlob(storage::FileSystem& files, const storage::Path& blob);

// Reads all of a blob that must exist. One without sums is compared with `md5`, unless that is empty.
Status CheckBlob(storage::FileSystem& files, const storage::Path& blob, const std::string& md5,
                 const std::function<bool()>& give_up = nullptr);
// For the first `size` bytes of an upload that is not finished. `md5` may be empty.
Status CheckStart(storage::FileSystem& files, const storage::Path& blob, std::uint64_t size, const std::string& md5);

// Gives it a second name, which is on disk when this returns. A name that exists is fine.
Status LinkBlob(const storage::Path& from, const storage::Path& to);
// kNotFound when there is none.
Status RemoveBlob(storage::FileSystem& files, const storage::Path& blob);

}  // namespace manx::media
