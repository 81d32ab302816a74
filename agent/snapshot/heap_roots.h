#pragma once

#include <jvmti.h>

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "agent/jvm/jni_support.h"
#include "agent/snapshot/root_set.h"
#include "base/time.h"
#include "jvmwatch/v1/heap.pb.h"

namespace jvmwatch {

// JNI local references to the GC roots. Finding them takes one short safepoint. The references are in their own local
// frame, which the destructor pops.
class HeapRoots : public RootSet {
 public:
  // `jvmti` must have can_tag_objects, and no other user of its tags.
  HeapRoots(jvmtiEnv* jvmti, JNIEnv* jni, std::span<const jweak> weak_samples);
  HeapRoots(const HeapRoots&) = delete;

  // Starts a second safepoint, and calls `work` on the VM thread, where JNI is not allowed.
  // With `should_visit_stacks` the JVM first walks every stack, which makes ZGC update the pointers in it.
  void run_at_safepoint(const std::function<void()>& work, bool should_visit_stacks);

  Duration pause_duration{};  // Of both safepoints, including time to safepoint

 private:
  // An object's tag identifies its most informative source. Stale tags of a failed snapshot are below `first_tag_`.
  jlong intern_source(RootSource source);
  const RootSource* find_source(jlong tag) const;

  void tag_threads();
  jint on_root(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo* info, jlong& tag) noexcept;
  void collect_tagged_objects(std::span<const jlong> tags);
  void follow_references(jint filter, jvmtiHeapReferenceCallback callback, const void* user_data);
  void add_local_ref_capacity(size_t count);

  jvmtiEnv* jvmti_;
  JNIEnv* jni_;
  LocalFrame frame_;
  jlong first_tag_;
  std::map<RootSource, jlong> tags_;
  size_t local_ref_count_ = 0;
  bool is_out_of_memory_ = false;
  bool has_seen_global_reference_ = false;
};

}  // namespace jvmwatch
