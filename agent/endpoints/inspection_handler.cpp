#include "agent/endpoints/inspection_handler.h"

#include "agent/hotspot/counters.h"
#include "analysis/jvm/inspection_command.h"

namespace jvmwatch {

void add_inspection_handlers(ControlServer& server, const Jvm& jvm) {
  server.add_handler<v1::InspectionRequest>(
      RequestKind::kQuick, [&jvm](const v1::InspectionRequest& request, JNIEnv* jni) {
        v1::InspectionResult result;
        result.set_output(jvm.management.run_command(jni, get_inspection_command(request.inspection())));
        return result;
      });
  server.add_handler<v1::CountersRequest>(RequestKind::kNative, [&jvm](const v1::CountersRequest&, JNIEnv*) {
    v1::InspectionResult result;
    *result.mutable_output() = find_perf_memory(jvm.structs);
    return result;
  });
}

}  // namespace jvmwatch
