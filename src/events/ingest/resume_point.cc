#include "events/ingest/resume_point.h"

#include <charconv>
#include <vector>

#include "base/entropy.h"
#include "base/names.h"
#include "base/text.h"

namespace manx::events {
namespace {

std::string ShellQuote(std::string_view word) {
  if (IsWordOf(word, "_-./:")) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) c == '\'' ? quoted.append("'\\''") : quoted.append(1, c);
  return quoted + "'";
}

}  // namespace

ResumePoint ResumePoint::Fresh() { return {.run = FreshRandomBits()}; }

Result<ResumePoint> ResumePoint::FromToken(std::string_view token) {
  std::vector<std::uint64_t> parts;
  const char* const end = token.data() + token.size();
  for (const char* at = token.data();; ++at) {
    const bool is_count = !parts.empty() && parts.size() < 4;
    const auto [stop, error] = std::from_chars(at, end, parts.emplace_back(), is_count ? 10 : 16);
    at = stop;
    if (error == std::errc() && at != end && *at == '-') continue;
    if (error == std::errc() && at == end && (parts.size() == 4 || parts.size() == 5)) break;
    return InvalidArgument("--resume {} is not a token that manx ingest printed", Quote(token));
  }
  return ResumePoint{parts[0], parts[1], parts[2], parts[3],
                     parts.size() == 5 ? std::optional(parts[4]) : std::nullopt};
}

std::string ResumePoint::Token() const {
  return BatchKey(doubtful) + (checksum ? fmt::format("-{:016x}", *checksum) : "");
}

std::string ResumePoint::BatchKey(std::uint64_t count) const {
  return fmt::format("{:016x}-{}-{}-{}", run, file, rows, count);
}

std::string ResumeCommand(std::string_view program, const IngestOptions& options, const ResumePoint& point) {
  std::string flags = fmt::format("--url {}", ShellQuote(options.url));
  if (options.on_error == "skip") flags += " --on-error skip";
  if (!options.encoding.empty()) flags += fmt::format(" --encoding {}", ShellQuote(options.encoding));
  if (options.retries != IngestOptions::kRetriesDefault) flags += fmt::format(" --retries {}", options.retries);
  flags += fmt::format(" --resume {}", point.Token());
  std::string operands = ShellQuote(options.stream);
  for (const std::string& file : options.files) {
    operands += fmt::format(" {}{}", file.size() > 1 && file.front() == '-' ? "./" : "", ShellQuote(file));
  }
  if (options.stream.starts_with('-')) return fmt::format("{} ingest {} -- {}", ShellQuote(program), flags, operands);
  return fmt::format("{} ingest {} {}", ShellQuote(program), operands, flags);
}

}  // namespace manx::events
