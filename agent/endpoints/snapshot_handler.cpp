#include "agent/endpoints/snapshot_handler.h"

#include "agent/runtime/feature_registry.h"
#include "agent/snapshot/snapshot.h"
#include "jvmwatch/v1/control.pb.h"

namespace jvmwatch {
namespace {

SnapshotOptions make_request_options(bool use_dump, SnapshotMode mode) {
  return {
      .trigger = use_dump ? SnapshotTrigger::kDumpRequest : SnapshotTrigger::kRequest, .timeout = 10min, .mode = mode};
}

v1::HprofResponse write_hprof(const Jvm& jvm, JNIEnv* jni, SnapshotMode mode, const HprofOutput& output) {
  if (output.socket < 0) throw_error("the request came without a socket, or the JVM has no free file descriptor");
  SnapshotOptions options = make_request_options(false, mode);
  options.timeout = 1h;
  options.hprof_output = output;
  const auto summary = take_heap_snapshot(jvm, jni, options);
  v1::HprofResponse response;
  if (!summary) {
    response.set_needs_dump(summary.error().reason);
    return response;
  }
  response.set_objects(summary->objects());
  response.set_file_bytes(summary->bytes());
  response.set_pause_nanos(summary->pause_nanos());
  *response.mutable_notes() = summary->notes();
  return response;
}

}  // namespace

void add_snapshot_handler(ControlServer& server, const Jvm& jvm, JNIEnv* jni, SnapshotMode mode) {
  run_feature(Feature::kHeapDumps, [&] { prepare_heap_snapshots(jni); });
  server.add_handler<v1::HprofRequest>(RequestKind::kSlow,
                                       [&jvm, mode](const v1::HprofRequest& request, JNIEnv* server_jni, int socket) {
                                         return write_hprof(jvm, server_jni, mode, {socket, request.redact()});
                                       });
  server.add_handler<v1::PauseEstimateRequest>(
      RequestKind::kSlow, [&jvm, mode](const v1::PauseEstimateRequest& request, JNIEnv* server_jni) {
        v1::PauseEstimate estimate;
        estimate.set_pause_nanos(
            to_nanos(predict_snapshot_pause(jvm, server_jni, make_request_options(request.dump(), mode))));
        return estimate;
      });
  server.add_handler<v1::HeapRequest>(RequestKind::kSlow,
                                      [&jvm, mode](const v1::HeapRequest& request, JNIEnv* server_jni) {
                                        v1::HeapResponse response;
                                        SnapshotOptions options = make_request_options(request.dump(), mode);
                                        options.query = request.query();
                                        if (auto analysis = take_heap_snapshot(jvm, server_jni, options)) {
                                          *response.mutable_analysis() = std::move(*analysis);
                                        } else {
                                          response.set_needs_dump(analysis.error().reason);
                                        }
                                        return response;
                                      });
}

}  // namespace jvmwatch
