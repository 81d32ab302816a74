// Installs a seccomp filter on the thread that loads this library, by LD_PRELOAD or System.load. $SECCOMP_FORK_ACTION
// (allow, errno, trap or kill) applies to get_robust_list() and to a clone() that creates a process. Both variables are
// then removed, so with LD_PRELOAD, `env COMMAND` is a launcher that adds exactly one filter.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <string_view>

namespace {

constexpr uint32_t kClone3Syscall = 435;
constexpr uint32_t kKillProcess = 0x80000000;  // Missing from headers before Linux 4.14

uint32_t parse_action(std::string_view name) {
  if (name == "errno") return SECCOMP_RET_ERRNO | EPERM;
  if (name == "trap") return SECCOMP_RET_TRAP;
  return name == "kill" ? kKillProcess : SECCOMP_RET_ALLOW;
}

[[gnu::constructor]] void install_filter() {
  const char* action = std::getenv("SECCOMP_FORK_ACTION");
  if (action == nullptr) return;
  // A filter cannot read clone3's flags. ENOSYS makes libc use clone, as under a container runtime's profile.
  sock_filter instructions[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kClone3Syscall, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_get_robust_list, 3, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, CLONE_THREAD, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, parse_action(action)),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const sock_fprog program{.len = std::size(instructions), .filter = instructions};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
    std::abort();
  }
  unsetenv("SECCOMP_FORK_ACTION");
  unsetenv("LD_PRELOAD");
}

}  // namespace
