#include "storage/manifest_seal.h"

#include <cstdio>
#include <utility>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/text.h"
#include "storage/checked_file.h"
#include "storage/system_calls.h"

namespace manx::storage {
namespace {

constexpr const char* kSealName = "SEAL";

Result<std::string> CurrentManifest(const Path& folder) {
  MANX_ASSIGN(const Buffer current, MachineFiles().ReadWhole(folder / "CURRENT"));
  return std::string(Trim(current.view()));
}

}  // namespace

Status SealManifest(const Path& folder) {
  // No crash may leave the seal ahead of CURRENT.
  MANX_TRY(SyncFolder(folder));
  MANX_ASSIGN(const std::string name, CurrentManifest(folder));
  MANX_ASSIGN(const Buffer manifest, MachineFiles().ReadWhole(folder / name));
  Buffer seal;
  PutText(seal, name);
  PutVarint(seal, manifest.size());
  PutFixed(seal, HashBytes(manifest.view()));
  const Path file = folder / kSealName;
  const Path draft = file.string() + ".new";
  MANX_TRY(WriteAndSync(draft, WithChecksum(seal.view()).view()));
  return std::rename(draft.c_str(), file.c_str()) == 0 ? Status() : SystemError("rename", draft);
}

Status CheckManifestSeal(const Path& folder) {
  const auto seal = ReadChecked(MachineFiles(), folder / kSealName);
  if (!seal) return seal.error().code == ErrorCode::kNotFound ? Status() : Failure(seal.error());
  ByteReader in(*seal);
  const std::string sealed(in.Text());
  MANX_ASSIGN(const std::string current, CurrentManifest(folder));
  if (std::pair(current.size(), current) < std::pair(sealed.size(), sealed)) return DamagedFile(folder / "CURRENT");
  if (current != sealed) return {};  // A crash came before its seal.
  MANX_ASSIGN(const Buffer manifest, MachineFiles().ReadWhole(folder / sealed));
  const std::uint64_t hash = HashBytes(manifest.view().substr(0, in.Varint()));
  return hash == in.Fixed<std::uint64_t>() ? Status() : DamagedFile(folder / sealed);
}

}  // namespace manx::storage
