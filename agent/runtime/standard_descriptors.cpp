#include "agent/runtime/standard_descriptors.h"

#include <fcntl.h>
#include <unistd.h>

#include "os/file.h"

namespace jvmwatch {

void reserve_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) >= 0) continue;
    // Without the agent, the class library usually leaves /dev/null on a closed stdout, and writes to stderr fail.
    // open() returns the lowest free number; dup2() could replace a file that another thread has just opened.
    FileDescriptor placeholder(open("/dev/null", descriptor == STDOUT_FILENO ? O_WRONLY : O_RDONLY));
    if (!placeholder) placeholder = FileDescriptor(open("/", O_PATH));
    if (placeholder.get() <= STDERR_FILENO) placeholder.release();
  }
}

}  // namespace jvmwatch
