#include "app/backup/sums.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "base/check.h"
#include "net/syntax.h"

namespace manx::app {
namespace {

constexpr std::size_t kHashedPieceBytes = std::size_t{1} << 20;
constexpr std::string_view kBeforeName = "  data/";

// The last line, a comment to sha256sum, shows that none before it is missing.
std::string LastLine(std::string_view lines) {
  Sha256 hash;
  hash.Add(lines);
  return fmt::format("# {}\n", hash.TakeHex());
}

}  // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  MANX_CHECK(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

void Sha256::Add(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }

std::string Sha256::TakeHex() {
  std::array<unsigned char, kHexBytes / 2> digest{};
  EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr);
  EVP_DigestInit_ex(context_.get(), nullptr, nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

bool IsPlainName(std::string_view name) {
  const storage::Path path(name);
  return name.find_first_of(std::string_view("\0\r\n\\", 4)) == std::string_view::npos && path.has_filename() &&
         path.is_relative() && std::ranges::none_of(path, [](const storage::Path& part) { return part == ".."; });
}

Status WriteSums(const storage::Path& backup, const Sums& sums) {
  std::string lines;
  for (const auto& [name, sum] : sums) lines += fmt::format("{}{}{}\n", sum, kBeforeName, name);
  return storage::MachineFiles().Replace(backup / kSumsName, lines + LastLine(lines));
}

Result<Sums> ReadSums(const storage::Path& backup) {
  const Result<Buffer> content = storage::MachineFiles().ReadWhole(backup / kSumsName);
  if (!content && content.error().code == ErrorCode::kNotFound)
    return Fail(ErrorCode::kNotFound, "{} is not a finished backup: it has no {}", backup.string(), kSumsName);
  if (!content) return Failure(content.error());
  const Failure damaged = Fail(ErrorCode::kCorrupt, "{} is damaged", (backup / kSumsName).string());
  std::string_view lines = content->view().substr(0, content->size() - LastLine("").size());
  if (content->view().substr(lines.size()) != LastLine(lines)) return damaged;
  Sums sums;
  while (!lines.empty()) {
    const std::string_view line = net::TakeUntil(lines, '\n');
    if (line.find(kBeforeName) != Sha256::kHexBytes) return damaged;
    const std::string_view name = line.substr(Sha256::kHexBytes + kBeforeName.size());
    if (!IsPlainName(name)) return damaged;
    sums.emplace(name, line.substr(0, Sha256::kHexBytes));
  }
  return sums;
}

Status ForEachPiece(const storage::Path& file, const std::function<Status(std::string_view)>& visit) {
  MANX_ASSIGN(const auto opened, storage::MachineFiles().Open(file, storage::Access::kRead));
  Buffer piece;
  for (std::uint64_t offset = 0;; offset += piece.size()) {
    piece.Clear();
    MANX_TRY(opened->Read(offset, kHashedPieceBytes, piece));
    if (piece.empty()) return {};
    MANX_TRY(visit(piece.view()));
  }
}

}  // namespace manx::app
