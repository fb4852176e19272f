#include "media/robots/local.h"

#include "media/common/crypto.h"
#include "storage/pieces.h"

namespace manx::media {
namespace {

struct HashSpec {
  static HashSpec Read(Parameters& parameters) {
    return {parameters.Choice("algorithm", {"sha256", "b2", "md5", "sha1", "sha224", "sha384", "sha512"}),
            parameters.Choice("partial", {"full", "first", "last", "both"}),
            static_cast<std::uint64_t>(parameters.Int("partial_size", 1, INT_MAX, 1 << 20))};
  }

  std::string algorithm;
  std::string part;
  std::uint64_t part_bytes;
};

}  // namespace

void CheckHash(Parameters& parameters) { HashSpec::Read(parameters); }

Product RunHash(const Work& work) {
  const auto spec = work.Read(HashSpec::Read);
  File file = work.input();
  MANX_ASSIGN(const auto source, work.bench.workshop.files.Open(work.bench.folder / file.blob, storage::Access::kRead));
  Digest digest(spec.algorithm == "b2" ? "blake2b512" : spec.algorithm);
  const auto add = [&](std::string_view piece) -> Status {
    if (work.bench.give_up()) return Fail(ErrorCode::kUnavailable, "the job was given up");
    digest.Add(piece);
    return {};
  };
  const std::uint64_t bytes = spec.part == "full" ? file.size : std::min(spec.part_bytes, file.size);
  if (spec.part != "last") MANX_TRY(storage::ReadPieces(*source, 0, bytes, add));
  if (spec.part == "last" || spec.part == "both")
    MANX_TRY(storage::ReadPieces(*source, file.size - bytes, file.size, add));
  file.meta["hash"] = digest.Hex();
  return std::vector{file};
}

Product RunFileStore(const Work& work) {
  File file = work.input();
  const std::string& step = work.job.step->name;
  // The same again after a crash, so that nothing is kept twice.
  const std::string seed = fmt::format("stored/{}/{}/{}", work.bench.order.id, file.blob.substr(0, kTokenBytes), step);
  const std::string token = StoredToken(DeriveToken(seed), work.bench.order.account);
  MANX_TRY(work.bench.stock.Store(file.blob, token + file.blob.substr(kTokenBytes)));
  file.places = {{step, {{"token", token}}}};
  return std::vector{file};
}

}  // namespace manx::media
