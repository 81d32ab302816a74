#include "agent/hotspot/jvm_log.h"

#include <gmock/gmock.h>

namespace jvmwatch {
namespace {

TEST(JvmLog, SilencesOnlyOutputsAtWarningOrErrorLevelAndKeepsDecorators) {
  EXPECT_THAT(build_log_silencing_commands("Available log levels: off, trace\n"
                                           "Log output configuration:\n"
                                           " #0: stdout all=warning,gc=info,jvmti+table=debug pid,tags (reconfigured)\n"
                                           " #1: stderr all=off uptime,level,tags\n"
                                           " #2: file=a all=b.log all=error none filecount=5\n"
                                           " #3: file=c.log all=warning,jvmti*=debug uptime filecount=5\n"
                                           " #4: file=truncated all=warning"),
              testing::ElementsAre("VM.log output=#2 what=jvmti=off decorators=none",
                                   "VM.log output=#0 what=jvmti=off decorators=pid,tags"));
}

}  // namespace
}  // namespace jvmwatch
