// manx-encoder: does the server's work on users' files, one request at a time. common/protocol.h has the messages.
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <thread>

#include "media/common/protocol.h"
#include "media/encoder/image/source.h"
#include "media/encoder/sandbox.h"
#include "media/encoder/tasks.h"

#ifdef MANX_SANITIZED
// TSan cannot see GLib's locks, so it would report every image that libvips's threads hand over.
extern "C" const char* __tsan_default_options() { return "report_bugs=0"; }
#endif

namespace {

using manx::media::Json;
using manx::media::kEncoderSocket;

// A job must not outlive a server that was killed: the next one will start it again.
void EndWithServer() {
  pollfd wait{kEncoderSocket, POLLRDHUP, 0};
  while (poll(&wait, 1, -1) <= 0) continue;
  if (getpgrp() == getpid()) kill(0, SIGKILL);
  _exit(0);
}

int Serve() {
  namespace media = manx::media;
  const auto setup = media::ReceiveMessage(kEncoderSocket, nullptr);
  if (!setup) return 1;
  fcntl(kEncoderSocket, F_SETFD, FD_CLOEXEC);
  std::signal(SIGXFSZ, SIG_IGN);
  // Pictures' buffers are used again, since fresh pages cost as much as a resize.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);   // NOLINT(concurrency-mt-unsafe): there is one thread.
  mallopt(M_TRIM_THRESHOLD, 128 << 20);  // NOLINT(concurrency-mt-unsafe)
  if (setup->at("low_priority") == true) media::encoder::LowerPriority();
  media::encoder::EnterSandbox(media::TextOf(*setup, "folder"), setup->at("memory_bytes"), setup->at("file_bytes"));
  std::thread(EndWithServer).detach();
  media::encoder::StartVips();
  const auto report = [](double share) { media::SendMessage(kEncoderSocket, {{"progress", share}}); };
  while (const auto request = media::ReceiveMessage(kEncoderSocket, nullptr)) {
    if (!media::SendMessage(kEncoderSocket, {{"results", media::encoder::RunTasks(*request, report)}})) break;
  }
  return 0;
}

}  // namespace

int main() {
  struct stat socket{};
  if (fstat(kEncoderSocket, &socket) != 0 || !S_ISSOCK(socket.st_mode)) {
    std::fputs("manx-encoder is started by manx. To work on files without a server, see 'manx media run --help'.\n",
               stderr);
    return 2;
  }
  try {
    return Serve();
  } catch (const std::exception& exception) {
    std::fprintf(stderr, "manx-encoder: %s\n", exception.what());
    return 1;
  }
}
