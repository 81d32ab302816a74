#include "agent/hotspot/oom_flags.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/text.h"
#include "base/time.h"
#include "os/file.h"

namespace jvmwatch {
namespace {

constexpr Duration kDumpCreationTimeout = 2s;
constexpr Duration kDumpWriteTimeout = 10min;

std::string_view read_string_flag(const Jvm& jvm, std::string_view name) {
  const char* value = jvm.structs.read_flag<const char*>(name).value_or(nullptr);
  return value != nullptr ? value : "";
}

bool is_open_in_process(const struct stat& file) {
  const FileDescriptor directory = open_file("/proc/self/fd", O_RDONLY | O_DIRECTORY);
  return std::ranges::any_of(list_directory(directory), [&](const std::string& name) {
    struct stat open_status{};
    return fstatat(directory.get(), name.c_str(), &open_status, 0) == 0 && open_status.st_ino == file.st_ino &&
           open_status.st_dev == file.st_dev;
  });
}

}  // namespace

bool has_terminating_oom_flag(const Jvm& jvm) {
  return jvm.structs.is_flag_enabled("ExitOnOutOfMemoryError") ||
         jvm.structs.is_flag_enabled("CrashOnOutOfMemoryError");
}

bool has_killing_oom_command(const Jvm& jvm) {
  return is_kill_command(read_string_flag(jvm, "OnOutOfMemoryError"), getpid() == 1);
}

bool is_kill_command(std::string_view commands, bool is_init_process) {
  std::string text = to_lowercase(commands);
  std::ranges::replace_if(text, [](char c) { return std::string_view("\n&|").contains(c); }, ';');
  std::ranges::replace_if(text, [](char c) { return std::string_view("\t'\"").contains(c); }, ' ');
  return std::ranges::any_of(split(text, ';'), [&](std::string_view command) {
    std::vector<std::string_view> words = split(command, ' ');
    std::erase_if(words, [](std::string_view word) { return word.empty() || word == "-s" || word == "--"; });
    const auto program =
        std::ranges::find_if(words, [](std::string_view word) { return word == "kill" || word.ends_with("/kill"); });
    const auto pid = std::find(program, words.end(), "%p");
    if (pid == words.end()) return false;
    std::string_view signal = pid - program > 1 ? program[1] : "term";
    if (signal.starts_with('-')) signal.remove_prefix(1);
    if (signal.starts_with("sig")) signal.remove_prefix(3);
    if (signal == "9" || signal == "kill") return !is_init_process;
    return signal == "15" || signal == "term" || signal == "6" || signal == "abrt";
  });
}

std::optional<HeapDumpSettings> read_heap_dump_settings(const Jvm& jvm) {
  if (!jvm.structs.is_flag_enabled("HeapDumpOnOutOfMemoryError")) return std::nullopt;
  const bool is_gzipped = jvm.structs.read_flag<int32_t>("HeapDumpGzipLevel").value_or(0) > 0;
  return HeapDumpSettings{std::string(read_string_flag(jvm, "HeapDumpPath")), is_gzipped, jvm.version};
}

std::optional<HeapDumpTarget> find_heap_dump_target(const Jvm& jvm) {
  const std::optional<HeapDumpSettings> settings = read_heap_dump_settings(jvm);
  return settings ? std::optional(inspect_heap_dump_target(*settings)) : std::nullopt;
}

void wait_for_heap_dump(const Jvm& jvm) {
  const auto target = find_heap_dump_target(jvm);
  if (!target || !target->directory_exists || !target->is_directory_writable) return;
  const MonotonicTime start_time = MonotonicClock::now();
  while (true) {
    struct stat file{};
    const bool exists = stat(target->file.c_str(), &file) == 0;
    // A device such as /dev/null may be open for other reasons.
    if (exists && (!S_ISREG(file.st_mode) || !is_open_in_process(file))) return;
    if (MonotonicClock::now() - start_time > (exists ? kDumpWriteTimeout : kDumpCreationTimeout)) return;
    std::this_thread::sleep_for(20ms);
  }
}

}  // namespace jvmwatch
