#include "media/files/blob.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/bytes.h"
#include "base/hash.h"
#include "media/common/crypto.h"
#include "media/files/read_only_file.h"
#include "storage/checked_file.h"
#include "storage/pieces.h"
#include "storage/stillness.h"
#include "storage/system_calls.h"

namespace manx::media {
namespace {

using storage::Path;

constexpr std::uint64_t kSumBytes = sizeof(std::uint64_t);

std::uint64_t BlocksIn(std::uint64_t bytes) { return (bytes + BlockSums::kBlockBytes - 1) / BlockSums::kBlockBytes; }

// Either of the two files may be the damaged one.
Failure DiffersFromSums(const Path& blob, std::string_view where) {
  return Fail(ErrorCode::kCorrupt, "{} is damaged: {} does not match {}; restore both from a backup", blob.string(),
              where, SumsOf(blob).string());
}

class SummedFile final : public ReadOnlyFile {
 public:
  SummedFile(Path path, std::unique_ptr<storage::File> bytes, std::unique_ptr<storage::File> sums, std::uint64_t size)
      : path_(std::move(path)), bytes_(std::move(bytes)), sums_(std::move(sums)), size_(size) {}

  Status Read(std::uint64_t offset, std::size_t count, Buffer& out) const override {
    if (offset >= size_ || count == 0) return {};
    count = std::min(count, size_ - offset);
    const std::size_t start = out.size();
    const std::uint64_t lead = offset % BlockSums::kBlockBytes;
    Status read = ReadBlocks(offset / BlockSums::kBlockBytes, BlocksIn(offset + count), out);
    if (read && lead > 0) std::memmove(out.data() + start, out.data() + start + lead, count);
    out.Truncate(read ? start + count : start);
    return read;
  }

  [[nodiscard]] Result<std::uint64_t> Size() const override { return size_; }

 private:
  Status ReadBlocks(std::uint64_t first, std::uint64_t end, Buffer& out) const {
    const std::size_t start = out.size();
    const std::uint64_t offset = first * BlockSums::kBlockBytes;
    const std::uint64_t count = std::min(size_, end * BlockSums::kBlockBytes) - offset;
    Buffer sums;
    MANX_TRY(sums_->Read((1 + first) * kSumBytes, (end - first) * kSumBytes, sums));
    MANX_TRY(bytes_->Read(offset, count, out));
    if (out.size() != start + count) return DiffersFromSums(path_, "its size");
    ByteReader expected(sums.view());
    for (std::uint64_t done = 0; done < count; done += BlockSums::kBlockBytes) {
      if (HashBytes(out.view().substr(start + done, BlockSums::kBlockBytes)) != expected.Fixed<std::uint64_t>())
        return DiffersFromSums(path_, fmt::format("the block at byte {}", offset + done));
    }
    return {};
  }

  const Path path_;
  const std::unique_ptr<storage::File> bytes_;
  const std::unique_ptr<storage::File> sums_;
  const std::uint64_t size_;
};

// One that is not found would otherwise pass for one that has expired.
Error AsDamage(const Path& blob, const Error& error) {
  if (error.code != ErrorCode::kNotFound) return error;
  return {ErrorCode::kCorrupt, fmt::format("{} is missing", blob.string())};
}

Status LinkWithSums(const Path& from, const Path& to) {
  // A snapshot gets both names or neither.
  const storage::Changing changing;
  if (link(from.c_str(), to.c_str()) != 0) {
    if (errno != EEXIST) return storage::SystemError("link", from);
    if (std::error_code unknown; !std::filesystem::equivalent(from, to, unknown)) return {};
  }
  const Path from_sums = SumsOf(from);
  const Path to_sums = SumsOf(to);
  if (link(from_sums.c_str(), to_sums.c_str()) == 0 || errno == EEXIST || errno == ENOENT) return {};
  return storage::SystemError("link", from_sums);
}

}  // namespace

bool IsBlobName(std::string_view name, std::size_t digits) {
  return IsHex(name.substr(0, name.size() - (name.ends_with(".ts") ? 3 : 0)), digits);
}

Path SumsOf(const Path& blob) { return blob.string().append(kSumsEnding); }

Status SaveSums(const Path& blob, const BlockSums& sums) {
  const Path file = SumsOf(blob);
  const Path draft = file.string() + ".new";
  MANX_TRY(storage::WriteAndSync(draft, sums.Encode()));
  const storage::Changing changing;
  return std::rename(draft.c_str(), file.c_str()) == 0 ? Status() : storage::SystemError("rename", draft);
}

Result<std::unique_ptr<storage::File>> OpenBlob(storage::FileSystem& files, const Path& blob) {
  MANX_ASSIGN(auto bytes, files.Open(blob, storage::Access::kRead));
  auto sums = files.Open(SumsOf(blob), storage::Access::kRead);
  if (!sums && sums.error().code == ErrorCode::kNotFound) return bytes;
  if (!sums) return Failure(sums.error());
  MANX_ASSIGN(const std::uint64_t size, bytes->Size());
  Buffer head;
  MANX_TRY((*sums)->Read(0, kSumBytes, head));
  if (head.view() != BytesOf(size)) return DiffersFromSums(blob, "its size");
  return std::make_unique<SummedFile>(blob, std::move(bytes), std::move(*sums), size);
}

Status CheckBlob(storage::FileSystem& files, const Path& blob, const std::string& md5,
                 const std::function<bool()>& give_up) {
  const auto file = OpenBlob(files, blob);
  if (!file) return Failure(AsDamage(blob, file.error()));
  const bool has_sums = dynamic_cast<const SummedFile*>(file->get()) != nullptr;
  if (!has_sums && md5.empty()) return {};
  MANX_ASSIGN(const std::uint64_t size, (*file)->Size());
  Digest digest("md5");
  MANX_TRY(storage::ReadPieces(**file, 0, size, [&](std::string_view piece) -> Status {
    if (give_up && give_up()) return Fail(ErrorCode::kUnavailable, "the job was given up");
    if (!has_sums) digest.Add(piece);
    return {};
  }));
  return has_sums || digest.Hex() == md5 ? Status() : storage::DamagedFile(blob);
}

Status CheckStart(storage::FileSystem& files, const Path& blob, std::uint64_t size, const std::string& md5) {
  if (size == 0) return {};
  const auto file = files.Open(blob, storage::Access::kRead);
  if (!file) return Failure(AsDamage(blob, file.error()));
  MANX_ASSIGN(const std::uint64_t held, (*file)->Size());
  if (held < size) return storage::DamagedFile(blob);
  if (md5.empty()) return {};
  Digest digest("md5");
  MANX_TRY(storage::ReadPieces(**file, 0, size, [&](std::string_view piece) { return digest.Add(piece), Status(); }));
  return digest.Hex() == md5 ? Status() : storage::DamagedFile(blob);
}

Status LinkBlob(const Path& from, const Path& to) {
  MANX_TRY(LinkWithSums(from, to));
  return storage::SyncFolder(to.parent_path());
}

Status RemoveBlob(storage::FileSystem& files, const Path& blob) {
  std::error_code unknown;
  if (std::filesystem::exists(SumsOf(blob), unknown)) MANX_TRY(files.Remove(SumsOf(blob)));
  if (!std::filesystem::exists(blob, unknown)) return Fail(ErrorCode::kNotFound, "there is no such file");
  return files.Remove(blob);
}

}  // namespace manx::media
