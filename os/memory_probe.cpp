#include "os/memory_probe.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace jvmwatch {

// The kernel copies the signal set before it rejects the invalid operation.
bool is_readable(uintptr_t address) {
  constexpr long kInvalidOperation = -1;
  return address != 0 && syscall(SYS_rt_sigprocmask, kInvalidOperation, address, nullptr, sizeof(uint64_t)) != 0 &&
         errno == EINVAL;
}

// The kernel atomically adds 0 to the word.
std::optional<bool> is_writable(void* address) {
  uint32_t unused_futex = 0;
  if (syscall(SYS_futex, &unused_futex, FUTEX_WAKE_OP_PRIVATE, 0, nullptr, address,
              FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0) {
    return true;
  }
  return errno == EFAULT ? std::optional(false) : std::nullopt;
}

}  // namespace jvmwatch
