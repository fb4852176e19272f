#include "media/encoder/sandbox.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <fstream>

#include "media/encoder/av/ffmpeg.h"

namespace manx::media::encoder {
namespace {

// A sanitizer maps terabytes.
#ifdef MANX_SANITIZED
constexpr bool kSanitized = true;
#else
constexpr bool kSanitized = false;
#endif

void Limit(int resource, std::uint64_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min<rlim_t>(most, limit.rlim_max);
  setrlimit(resource, &limit);
}

void ConfineFiles(const std::filesystem::path& folder) {
  constexpr std::uint64_t kEverything = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1;
  constexpr std::uint64_t kRun = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE;
  constexpr std::uint64_t kChange = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE;
  const landlock_ruleset_attr handled{kEverything};
  const auto rules = static_cast<int>(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0));
  if (rules < 0) return;
  const auto allow = [&](const char* path, std::uint64_t access) {
    const landlock_path_beneath_attr rule{access, open(path, O_PATH | O_CLOEXEC)};
    if (rule.parent_fd < 0) return;
    syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    close(rule.parent_fd);
  };
  for (const char* path :
       {"/usr/bin", "/usr/lib", "/usr/lib64", "/usr/share", "/usr/local/lib", "/usr/local/share/fonts", "/lib",
        "/lib64", "/etc/fonts", "/var/cache/fontconfig", "/sys/devices/system"}) {
    allow(path, kRun | LANDLOCK_ACCESS_FS_READ_DIR);
  }
  for (const char* path : {"/etc/ld.so.cache", "/etc/magic", "/proc/cpuinfo", "/dev/urandom"})
    allow(path, LANDLOCK_ACCESS_FS_READ_FILE);
  allow(FfmpegProgram().c_str(), kRun);
  allow("/dev/null", kChange);
  // Without the right to list folders, a job cannot find the files of other Assemblies.
  allow(folder.c_str(), kChange | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE);
  syscall(SYS_landlock_restrict_self, rules, 0);
  close(rules);
}

void DenySockets() {
#if defined(__x86_64__)
  constexpr std::uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
  constexpr std::uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#else
  constexpr std::uint32_t kArchitecture = 0;
#endif
  if (kArchitecture == 0) return;
  constexpr std::uint32_t kSecondAbi = 0x40000000;
  auto steps = std::to_array<sock_filter>({
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kArchitecture, 0, 5),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, kSecondAbi, 3, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
  });
  const sock_fprog program{steps.size(), steps.data()};
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

}  // namespace

void LowerPriority() {
  setpriority(PRIO_PROCESS, 0, 19);
  // Under this policy any other thread that wakes takes the core at once.
  const sched_param none{};
  sched_setscheduler(0, SCHED_IDLE, &none);
}

void EnterSandbox(const std::filesystem::path& folder, std::uint64_t memory_bytes, std::uint64_t file_bytes) {
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  if (!kSanitized) Limit(RLIMIT_DATA, memory_bytes);
  Limit(RLIMIT_FSIZE, file_bytes);
  Limit(RLIMIT_CORE, 0);
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  ConfineFiles(folder);
  DenySockets();
}

}  // namespace manx::media::encoder
