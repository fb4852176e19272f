#include "base/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

namespace manx {

std::size_t RaiseFileLimit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlimit raised{files.rlim_max, files.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : files.rlim_cur;
}

void MakeRoomForFiles(std::size_t count) {
  if (const int last = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, static_cast<int>(count - 1)); last >= 0) close(last);
}

}  // namespace manx
