#include "media/jobs/encoder_pool.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "media/common/protocol.h"
#include "media/spec/parameters.h"

namespace manx::media {
namespace {

// Decoders leak a little, and a fresh process gives it back.
constexpr int kRequestsMax = 1000;

Path EncoderProgram() {
  std::error_code unknown;
  return std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path() / "manx-encoder";
}

}  // namespace

class EncoderPool::Process {
 public:
  Process() = default;
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    End();
    if (socket >= 0) close(socket);
  }

  // Gives an errno, or 0.
  int Start(const Path& program) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return errno;
    socket = ends[0];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], kEncoderSocket);
    posix_spawn_file_actions_addclosefrom_np(&actions, kEncoderSocket + 1);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", 0, 0);
    // Its own group lets one signal end its ffmpeg too, and keeps a terminal's Ctrl-C for the server.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    // The server's environment holds its secrets, so little of it is passed on.
    std::vector<char*> variables;
    for (char** each = environ; *each != nullptr; ++each) {
      const std::string_view variable = *each;
      if (variable.starts_with("PATH=") || variable.starts_with("LD_LIBRARY_PATH=")) variables.push_back(*each);
    }
    variables.push_back(nullptr);
    std::string name = program;
    const std::array<char*, 2> arguments{name.data(), nullptr};
    const int error = posix_spawn(&id_, program.c_str(), &actions, &attributes, arguments.data(), variables.data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error != 0) id_ = 0;
    return error;
  }

  // An idle encoder says nothing, so anything to read is its end.
  [[nodiscard]] bool IsAlive() const {
    pollfd wait{socket, POLLIN, 0};
    return poll(&wait, 1, 0) == 0;
  }

  // Says how it ended.
  std::string End() {
    if (id_ == 0) return {};
    kill(-id_, SIGKILL);
    int status = 0;
    while (waitpid(id_, &status, 0) < 0 && errno == EINTR) continue;
    id_ = 0;
    return WIFSIGNALED(status) ? fmt::format("signal {}", WTERMSIG(status))
                               : fmt::format("exit code {}", WEXITSTATUS(status));
  }

  int socket = -1;
  int requests = 0;

 private:
  pid_t id_ = 0;
};

EncoderPool::EncoderPool(const Workshop& workshop)
    : workshop_(workshop),
      starts_(workshop.metrics.GetCounter("manx_media_encoder_starts_total", "Encoder processes started.")) {}

EncoderPool::~EncoderPool() = default;

Outcome<std::unique_ptr<EncoderPool::Process>> EncoderPool::Take() {
  for (const std::lock_guard lock(mutex_); !idle_.empty(); idle_.pop_back()) {
    if (!idle_.back()->IsAlive()) continue;
    auto process = std::move(idle_.back());
    idle_.pop_back();
    return process;
  }
  auto process = std::make_unique<Process>();
  if (const int error = process->Start(EncoderProgram()); error != 0) {
    return Refuse(kKilledCode, "manx-encoder, which belongs beside manx, cannot be started: {}",
                  std::generic_category().message(error));
  }
  starts_.Add();
  // An archive of files that fill an Assembly is a little larger than they are.
  const std::uint64_t file_bytes = std::max<std::uint64_t>(workshop_.config.bytes_max, 1 << 30) / 2 * 3;
  SendMessage(process->socket, {{"folder", workshop_.layout.Temp()},
                                {"memory_bytes", workshop_.config.encoder_memory_max},
                                {"file_bytes", file_bytes},
                                {"low_priority", workshop_.config.low_priority}});
  return process;
}

Outcome<Json> EncoderPool::Run(const Json& request, const std::function<bool()>& give_up,
                               const std::function<void(double)>& report_progress) {
  MANX_ASSIGN(auto process, Take());
  for (bool sent = SendMessage(process->socket, request); sent;) {
    auto message = ReceiveMessage(process->socket, give_up);
    if (!message) break;
    if (const auto share = NumberOf(Member(*message, "progress"))) {
      report_progress(std::clamp(*share, 0.0, 1.0));
      continue;
    }
    if (!Member(*message, "results").is_array()) break;
    if (++process->requests < kRequestsMax) {
      const std::lock_guard lock(mutex_);
      idle_.push_back(std::move(process));
    }
    return Outcome<Json>(tl::in_place, std::move((*message)["results"]));
  }
  return Refuse(kKilledCode,
                "the encoder ended with {}; the file may be damaged, or need more than media.encoder_memory_max",
                process->End());
}

}  // namespace manx::media
