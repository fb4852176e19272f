#include "storage/checked_file.h"

#include "base/bytes.h"
#include "base/hash.h"

namespace manx::storage {

Buffer WithChecksum(std::string_view content) {
  Buffer bytes;
  PutFixed(bytes, HashBytes(content));
  bytes.Append(content);
  return bytes;
}

Failure DamagedFile(const Path& file) {
  return Fail(ErrorCode::kCorrupt, "{} is damaged; restore it from a backup", file.string());
}

Status WriteChecked(FileSystem& files, const Path& file, std::string_view content) {
  return files.Replace(file, WithChecksum(content).view());
}

Result<std::string> ReadChecked(FileSystem& files, const Path& file) {
  MANX_ASSIGN(const Buffer bytes, files.ReadWhole(file));
  ByteReader in(bytes.view());
  const auto hash = in.Fixed<std::uint64_t>();
  if (!in.ok() || hash != HashBytes(in.rest())) return DamagedFile(file);
  return std::string(in.rest());
}

}  // namespace manx::storage
