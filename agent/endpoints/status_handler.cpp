#include "agent/endpoints/status_handler.h"

#include "agent/runtime/feature_registry.h"
#include "base/text.h"
#include "jvmwatch/v1/control.pb.h"

namespace jvmwatch {

void add_status_handler(ControlServer& server, const v1::Run& run, const std::string& listen_address, bool has_tls,
                        MetricRegistry& registry, Recorder* recorder) {
  constexpr Duration kFlushTimeout = 2s;
  server.add_handler<v1::StatusRequest>(RequestKind::kNative, [=, &run, &registry](const v1::StatusRequest&, JNIEnv*) {
    registry.dispatch_sample();
    if (recorder != nullptr) recorder->flush_and_wait(MonotonicClock::now() + kFlushTimeout);
    v1::AgentStatus status;
    *status.mutable_run() = run;
    status.set_listen(listen_address);
    status.set_listen_tls(has_tls);
    const auto disabled = get_feature_registry().list_disabled();
    status.mutable_disabled_features()->insert(disabled.begin(), disabled.end());
    if (recorder != nullptr && !disabled.contains(std::string(get_feature_name(Feature::kRecording)))) {
      status.set_run_folder(to_valid_utf8(recorder->get_run_directory_path()));
    }
    return status;
  });
}

}  // namespace jvmwatch
