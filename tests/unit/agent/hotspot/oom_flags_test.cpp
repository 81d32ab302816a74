#include "agent/hotspot/oom_flags.h"

#include <gtest/gtest.h>

namespace jvmwatch {
namespace {

TEST(KillCommand, IsRecognizedAsStartScriptsWriteIt) {
  for (const char* command : {"kill -9 %p", "/bin/kill  -KILL %p", "kill -s SIGKILL %p", "'kill -9 %p'", "kill %p",
                              "echo oom; kill -TERM %p", "sync && kill -6 %p"}) {
    EXPECT_TRUE(is_kill_command(command, false)) << command;
  }
}

TEST(KillCommand, ExcludesCommandsThatTheJvmSurvives) {
  for (const char* command : {"", "kill -3 %p", "kill -9 1234", "jmap -dump:file=a %p", "echo %p"}) {
    EXPECT_FALSE(is_kill_command(command, false)) << command;
  }
  EXPECT_FALSE(is_kill_command("kill -9 %p", true)) << "PID 1 ignores SIGKILL from its own namespace";
}

}  // namespace
}  // namespace jvmwatch
