#include "agent/endpoints/report_handler.h"

#include "jvmwatch/v1/control.pb.h"

namespace jvmwatch {

void add_report_handlers(ControlServer& server, IncidentService& incidents) {
  server.add_handler<v1::ReportRequest>(
      RequestKind::kSlow, [&incidents](const v1::ReportRequest&, JNIEnv*) { return incidents.request_report(); });
  server.add_handler<v1::SamplingRequest>(RequestKind::kQuick, [&incidents, mutex = std::make_shared<std::mutex>()](
                                                                   const v1::SamplingRequest& request, JNIEnv*) {
    const std::lock_guard lock(*mutex);
    return incidents.set_sampling(request);
  });
  server.add_handler<v1::NativeSamplingRequest>(RequestKind::kQuick,
                                                [&incidents](const v1::NativeSamplingRequest& request, JNIEnv* jni) {
                                                  return incidents.set_native_mode(jni, request);
                                                });
}

}  // namespace jvmwatch
