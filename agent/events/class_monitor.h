#pragma once

#include <functional>

#include "agent/events/event_queue.h"
#include "agent/hotspot/jvm.h"

namespace jvmwatch {

// Receives a ClassLoad event and its QueuedEvent::class_identity.
using ClassVisitor = std::function<void(const v1::Event& event, uint32_t identity)>;

// Calls `visit` for each loaded class, except array classes.
void visit_loaded_classes(const Jvm& jvm, JNIEnv* jni, const ClassVisitor& visit);

// Enqueues class load and unload events. A load may be enqueued twice; ClassTable detects duplicates.
class ClassMonitor {
 public:
  ClassMonitor(const Jvm& jvm, EventQueue& queue) : jvm_(jvm), queue_(queue) {}

  // Enables the callbacks and enqueues the loaded classes. Call once: HotSpot's unload callback has no context pointer.
  void start(JNIEnv* jni);

  void on_class_load(JNIEnv* jni, jclass type, jobject loader);
  void on_class_unload(std::string name);

  // The number of classes unloaded since start(), whether or not their events were dropped.
  static int64_t get_unloaded_count();

 private:
  void enable_unload_events();

  const Jvm& jvm_;
  EventQueue& queue_;
};

}  // namespace jvmwatch
