#pragma once

#include <vector>

#include "agent/events/event_queue.h"
#include "agent/hotspot/jvm.h"
#include "agent/jvm/jni_support.h"
#include "jvmwatch/v1/measures.pb.h"

namespace jvmwatch {

// Reads what only the memory MXBeans provide: non-heap pools, limits, usage after GC, collector totals and concurrent
// cycles. Calls the JVM directly, so neither an MBean server nor java.util.logging is started. Confined to one Java
// thread. The constructor allocates on the Java heap.
class MemoryBeans {
 public:
  MemoryBeans(const Jvm& jvm, JNIEnv* jni, EventQueue& queue);

  // Allocates nothing on the Java heap. Returns true if a collection has ended since the last call.
  bool read_collectors(v1::Measures& measures, int64_t full_gc_count);

  // Allocates about a kilobyte on the Java heap, and queues an event for a concurrent cycle that has ended.
  void read_pools(v1::Sample& sample);

 private:
  struct Bean {
    GlobalRef<jobject> object;
    std::string name;
  };
  struct Collector : Bean {
    int64_t collection_count = 0;
    int64_t cycle_count = 0;
    int64_t enqueued_cycle_count = 0;
  };

  Bean get_bean(jobjectArray beans, jsize index) const;
  v1::MemoryUsage convert_usage(jobject usage) const;
  void enqueue_cycle_event(const Collector& collector);

  const Jvm& jvm_;
  JNIEnv* jni_;
  EventQueue& queue_;
  GlobalRef<jclass> usage_class_;
  jfieldID init_field_, used_field_, committed_field_, max_field_;
  std::vector<Bean> pools_;
  std::vector<Collector> collectors_;
};

}  // namespace jvmwatch
