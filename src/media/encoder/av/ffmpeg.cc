#include "media/encoder/av/ffmpeg.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <deque>

#include "base/text.h"
#include "media/common/protocol.h"
#include "media/encoder/task.h"
#include "net/syntax.h"

namespace manx::media::encoder {
namespace {

constexpr std::size_t kKeptLinesMax = 3;

}  // namespace

const Path& FfmpegProgram() {
  static const Path kProgram = []() -> Path {
    const char* folders = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
    for (std::string_view rest = folders == nullptr ? "/usr/bin" : folders; !rest.empty();) {
      Path program = Path(net::TakeUntil(rest, ':')) / "ffmpeg";
      if (program.is_absolute() && access(program.c_str(), X_OK) == 0) return program;
    }
    return {};
  }();
  return kProgram;
}

void AddInput(Words& words, const Context& context, const Path& path, const char* demuxers) {
  Add(words,
      {"-protocol_whitelist", "file", "-format_whitelist", demuxers, "-codec_whitelist", kDecoders, "-max_pixels",
       std::to_string(std::min<std::int64_t>(context.pixels_max, INT_MAX)), "-i", "file:" + path.string()});
}

std::string RunFfmpeg(const Words& arguments, const std::function<void(double)>& report) {
  if (FfmpegProgram().empty()) throw TaskError("the program ffmpeg is not installed");
  std::vector<std::string> words{"ffmpeg", "-nostdin", "-nostats", "-y", "-loglevel", "error", "-progress", "pipe:1"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot start ffmpeg");
  const std::unique_ptr<FILE, int (*)(FILE*)> output(fdopen(ends[0], "r"), std::fclose);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, FfmpegProgram().c_str(), &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start ffmpeg");

  std::deque<std::string> complaints;
  bool lost_output = false;
  for (std::array<char, 400> line{}; std::fgets(line.data(), line.size(), output.get()) != nullptr;) {
    std::string_view value = line.data();
    const std::string_view key = net::TakeUntil(value, '=');
    if (key == "out_time_us") report(NumberOf(value).value_or(0) / 1e6);
    if (key.find(' ') == std::string_view::npos) continue;
    // ffmpeg 5 exits with 0 when a full disk cuts the file's end off.
    lost_output |= key.starts_with("Error writing trailer") || key.starts_with("Error closing file");
    // Without the name and address of the part that speaks.
    const std::string_view complaint = line.data();
    if (complaint.find("Last message repeated") != std::string_view::npos) continue;
    complaints.emplace_back(complaint.substr(complaint.starts_with('[') ? complaint.find("] ") + 2 : 0));
    if (complaints.size() > kKeptLinesMax) complaints.pop_front();
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  // It exits with 255 when a signal asks it to stop.
  if (WIFSIGNALED(status) || WEXITSTATUS(status) == 255) throw TaskError("ffmpeg was killed", kKilledCode);
  if (WEXITSTATUS(status) != 0 || lost_output)
    throw TaskError(fmt::format("ffmpeg failed: {}", fmt::join(complaints, "")));
  return complaints.empty() ? "" : std::string(Trim(complaints.back()));
}

}  // namespace manx::media::encoder
