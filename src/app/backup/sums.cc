#include "app/backup/sums.h"

#include <fmt/format.h>

#include <algorithm>

#include "net/syntax.h"

namespace manx::app {
namespace {

constexpr std::string_view kBeforeName = "  data/";

// The last line, a comment to sha256sum, shows that none before it is missing.
std::string LastLine(std::string_view lines) { return fmt::format("# {}\n", NewSum().Add(lines).Hex()); }

}  // namespace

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
    if (line.find(kBeforeName) != kSumHexBytes) return damaged;
    const std::string_view name = line.substr(kSumHexBytes + kBeforeName.size());
    if (!IsPlainName(name)) return damaged;
    sums.emplace(name, line.substr(0, kSumHexBytes));
  }
  return sums;
}

}  // namespace manx::app
