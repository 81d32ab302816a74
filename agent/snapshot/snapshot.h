#pragma once

#include <jni.h>

#include <expected>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "agent/hotspot/jvm.h"
#include "agent/options/options.h"
#include "agent/snapshot/snapshot_policy.h"
#include "base/time.h"
#include "jvmwatch/v1/heap.pb.h"

namespace jvmwatch {

struct HprofOutput {
  int socket;
  bool should_redact;
};

struct SnapshotOptions {
  SnapshotTrigger trigger = SnapshotTrigger::kRequest;
  Duration timeout = 120s;  // Includes the wait for another snapshot. It cannot interrupt the JVM's heap dump.
  SnapshotMode mode = SnapshotMode::kAuto;
  bool is_leak_established = false;  // Required for kEarlyWarning
  int64_t heap_used_bytes = 0;       // If 0, the resident size stands in for it
  std::span<const jweak> samples;    // Objects to locate: see HeapAnalysis.sample_groups
  // Optional. Called on the calling thread after the fork, when changes to the heap no longer affect the result.
  // Not called if no fork is attempted, and called again if a fork is retried.
  std::function<void()> on_heap_captured;
  v1::HeapQuery query;
  // Only for kRequest. The heap is written instead of analyzed, and the result has only the timings, the notes, the
  // number of `objects`, and the size of the dump as `bytes`.
  std::optional<HprofOutput> hprof_output;
};

// The result of a kRequest if a fork is unsafe or cannot read this JVM's heap.
struct NeedsDump {
  std::string reason;
};

// Records the seccomp state, and allocates the only Java object that a snapshot may need. Call once, in the live phase,
// before any snapshot.
void prepare_heap_snapshots(JNIEnv* jni);

// Removes the temporary dumps of JVMs that were killed while writing them. Blocks on disk I/O.
void remove_abandoned_heap_dumps();

// The time for which take_heap_snapshot would stop the application: zero if it would take no snapshot.
Duration predict_snapshot_pause(const Jvm& jvm, JNIEnv* jni, const SnapshotOptions& options);

// Analyzes the heap, one snapshot at a time. Throws the policy's reason for a skip, and any failure but NeedsDump.
// Any attached thread may call it, also with the heap or metaspace full. From JDK 17 on, the JVM may reallocate
// scalar-replaced objects, and so post ResourceExhausted on the calling thread; a nested call throws.
std::expected<v1::HeapAnalysis, NeedsDump> take_heap_snapshot(const Jvm& jvm, JNIEnv* jni,
                                                              const SnapshotOptions& options);

}  // namespace jvmwatch
