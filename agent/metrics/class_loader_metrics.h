#pragma once

#include <atomic>
#include <memory>

#include "agent/events/class_monitor.h"
#include "agent/events/event_dispatcher.h"
#include "agent/metrics/class_table.h"
#include "agent/metrics/metric_source.h"

namespace jvmwatch {

// Counts loaded classes by loader type. Also discards duplicate load events, and sets the loader of unload events.
class ClassLoaderMetrics : public MetricSource {
 public:
  explicit ClassLoaderMetrics(EventDispatcher& dispatcher, size_t max_classes = ClassTable::kMaxClasses);

  // Omits the counts from an overflow of the table until the next resynchronization.
  void collect(v1::Measures& measures, MonotonicTime now) override;

  // Only one thread may call these two, without the dispatcher's lock.
  // True if events have been dropped or the table has overflowed, and the JVM's `loaded_count` classes fit in it.
  bool should_resynchronize(int64_t loaded_count) const;
  // Replaces the table with the classes that `list_classes` visits. Calls it without the dispatcher's lock.
  void resynchronize_table(const std::function<void(const ClassVisitor&)>& list_classes);

 private:
  bool preprocess_event(QueuedEvent& queued);

  EventDispatcher& dispatcher_;
  const size_t max_classes_;
  int64_t synchronized_dropped_count_ = 0;
  std::atomic<bool> has_overflowed_ = false;

  // Guarded by the dispatcher's lock.
  std::unique_ptr<ClassTable> classes_;
  bool is_resynchronizing_ = false;
  std::vector<std::pair<v1::ClassLoad, uint32_t /*identity*/>> concurrent_loads_;
};

}  // namespace jvmwatch
