#include "storage/state_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "storage/run_layout.h"

namespace jvmwatch {
namespace {

std::string serialize_exit_kind(v1::Ending exit_kind) {
  v1::Report report;
  report.set_ending(exit_kind);
  return report.SerializeAsString();
}

}  // namespace

// Protobuf allows a field to occur again.
std::string serialize_state(const v1::Report& state) {
  return state.SerializeAsString() + serialize_exit_kind(state.ending());
}

bool has_recorded_exit(const FileDescriptor& run_directory) {
  const FileDescriptor file(
      openat(run_directory.get(), kStateFileName, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  const std::string orderly_suffix = serialize_exit_kind(v1::ENDING_ORDERLY);
  std::string suffix(orderly_suffix.size(), '\0');
  return lseek(file.get(), -std::ssize(suffix), SEEK_END) >= 0 && read(file.get(), suffix.data(), suffix.size()) > 0 &&
         (suffix == orderly_suffix || suffix == serialize_exit_kind(v1::ENDING_AFTER_REPORT));
}

}  // namespace jvmwatch
