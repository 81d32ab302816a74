#pragma once

#include "agent/metrics/poll_task.h"

namespace jvmwatch {

// Reads the thread, class, compilation and allocation counts. Allocates nothing on the Java heap.
class CountsPoller : public PollTask {
 public:
  static constexpr PollSettings kSettings{.source = "counts", .feature = Feature::kCounts};

  bool poll(PollContext& context, MonotonicTime /*now*/) override {
    using enum Management::Attribute;
    const Management& management = context.jvm.management;
    const auto read = [&](Management::Attribute attribute) { return management.get_attribute(context.jni, attribute); };
    v1::Measures& measures = context.values.measures;
    v1::Sample& sample = *measures.mutable_sample();
    const int64_t previous_activity = sum_activity(sample);
    if (const auto millis = read(kStartUnixMillis); millis > 0) measures.set_started_unix_millis(*millis);
    if (const auto millis = read(kCompilationMillis)) sample.set_compilation_millis(*millis);
    if (const auto bytes = management.get_allocated_bytes(context.jni)) sample.set_allocated_bytes(*bytes);
    if (const auto count = read(kThreadsLive)) sample.mutable_threads()->set_live(*count);
    if (const auto count = read(kThreadsDaemon)) sample.mutable_threads()->set_daemon(*count);
    if (const auto count = read(kThreadsPeak)) sample.mutable_threads()->set_peak(*count);
    if (const auto count = read(kThreadsStarted)) sample.mutable_threads()->set_started(*count);
    if (const auto count = read(kClassesLoaded)) sample.mutable_classes()->set_loaded(*count);
    if (const auto count = read(kClassesUnloaded)) sample.mutable_classes()->set_unloaded(*count);
    if (round_count_++ % kRoundsPerProcessorCount == 0) {
      const auto count_processors = reinterpret_cast<jint (*)()>(context.jvm.find_symbol("JVM_ActiveProcessorCount"));
      if (count_processors != nullptr) measures.set_processors(count_processors());
    }
    if (sum_activity(sample) != previous_activity) context.have_pools_changed = true;
    return true;
  }

 private:
  // In a container, the JVM reads cgroup files to count the processors.
  static constexpr int kRoundsPerProcessorCount = 10;

  // Changes when a class is loaded, a method is compiled or 1 MiB is allocated, as pool usage does.
  static int64_t sum_activity(const v1::Sample& sample) {
    return sample.classes().loaded() + sample.compilation_millis() + (sample.allocated_bytes() >> 20);
  }

  uint64_t round_count_ = 0;
};

}  // namespace jvmwatch
