#include "os/thread_stacks.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "os/file.h"
#include "os/syscall_policy.h"

namespace jvmwatch {

// glibc puts a thread's descriptor at the top of its stack, and registers the robust futex list in it with the kernel.
std::vector<uint64_t> list_stack_ends() {
  std::vector<uint64_t> ends;
#ifdef __GLIBC__
  if (!can_use_optional_syscalls()) return ends;
  const uint64_t page_mask = getpagesize() - 1, pid = getpid();
  for (const std::string& name : list_directory(open_file("/proc/self/task", O_RDONLY | O_DIRECTORY))) {
    const uint64_t thread_id = parse_leading_number(name);
    uint64_t list_address = 0;
    size_t list_size = 0;
    if (thread_id != pid && syscall(SYS_get_robust_list, thread_id, &list_address, &list_size) == 0 &&
        list_address != 0) {
      ends.push_back((list_address | page_mask) + 1);
    }
  }
  std::ranges::sort(ends);
#endif
  return ends;
}

}  // namespace jvmwatch
