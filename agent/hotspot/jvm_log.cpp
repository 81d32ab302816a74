#include "agent/hotspot/jvm_log.h"

#include <algorithm>
#include <format>

#include "agent/runtime/logger.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

// The level of the tag set that consists of `jvmti` alone. The last matching selection applies.
std::string_view find_jvmti_log_level(std::string_view selections) {
  std::string_view level;
  for (const std::string_view selection : split(selections, ',')) {
    for (const std::string_view prefix : {"all=", "jvmti=", "jvmti*="}) {
      if (selection.starts_with(prefix)) level = selection.substr(prefix.size());
    }
  }
  return level;
}

}  // namespace

std::vector<std::string> build_log_silencing_commands(std::string_view log_list) {
  std::vector<std::string> commands;
  // An output's line is " #INDEX: NAME all=LEVEL[,SELECTION...] DECORATORS [OPTIONS]". NAME may contain spaces.
  for (const std::string_view line : split(log_list, '\n')) {
    const size_t selections_offset = line.rfind(" all=");
    if (!line.starts_with(" #") || selections_offset == line.npos) continue;
    const auto fields = split(line.substr(selections_offset + 1), ' ');
    const std::string_view level = find_jvmti_log_level(fields[0]);
    if (fields.size() < 2 || (level != "warning" && level != "error")) continue;
    // VM.log resets the decorators unless they are specified.
    commands.push_back(
        std::format("VM.log output={} what=jvmti=off decorators={}", line.substr(1, line.find(':') - 1), fields[1]));
  }
  // Highest index first: HotSpot removes a file output that has no selection left, and renumbers the last one.
  std::ranges::reverse(commands);
  return commands;
}

void silence_resource_exhausted_log(const Jvm& jvm, JNIEnv* jni) try {
  if (jvm.version < 11) return;
  for (const std::string& command : build_log_silencing_commands(jvm.management.run_command(jni, "VM.log list"))) {
    jvm.management.run_command(jni, command.c_str());
  }
} catch (const std::runtime_error& error) {
  log_message(std::format("cannot turn off -Xlog:jvmti, so the JVM logs each OutOfMemoryError: {}", error.what()));
}

}  // namespace jvmwatch
