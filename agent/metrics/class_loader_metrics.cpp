#include "agent/metrics/class_loader_metrics.h"

namespace jvmwatch {

ClassLoaderMetrics::ClassLoaderMetrics(EventDispatcher& dispatcher, size_t max_classes)
    : dispatcher_(dispatcher), max_classes_(max_classes), classes_(std::make_unique<ClassTable>(max_classes)) {
  dispatcher.add_preprocessor([this](QueuedEvent& queued) { return preprocess_event(queued); });
}

bool ClassLoaderMetrics::preprocess_event(QueuedEvent& queued) {
  v1::Event& event = queued.event;
  if (event.has_class_unload()) classes_->remove_class(*event.mutable_class_unload());
  if (!event.has_class_load()) return true;
  if (is_resynchronizing_) concurrent_loads_.emplace_back(event.class_load(), queued.class_identity);
  const bool is_new = classes_->add_class(event.class_load(), queued.class_identity);
  has_overflowed_ = classes_->has_overflowed();
  return is_new;
}

void ClassLoaderMetrics::collect(v1::Measures& measures, MonotonicTime /*now*/) {
  if (!has_overflowed_) *measures.mutable_classes_by_loader() = classes_->get_counts_by_loader();
}

bool ClassLoaderMetrics::should_resynchronize(int64_t loaded_count) const {
  const bool has_dropped_events = dispatcher_.get_queue().get_dropped_count() != synchronized_dropped_count_;
  return (has_dropped_events || has_overflowed_) && std::cmp_less(loaded_count, max_classes_);
}

// Loads that are dispatched during the listing are replayed, and the table discards the duplicates. Unloads are not:
// the listing holds references to its classes, so they are of classes that it does not contain.
void ClassLoaderMetrics::resynchronize_table(const std::function<void(const ClassVisitor&)>& list_classes) {
  const int64_t dropped_count = dispatcher_.get_queue().get_dropped_count();
  auto table = std::make_unique<ClassTable>(max_classes_);
  const auto stop_recording_loads = [this] {
    is_resynchronizing_ = false;
    concurrent_loads_ = decltype(concurrent_loads_)();
  };
  dispatcher_.drain_and_call([this] { is_resynchronizing_ = true; });
  try {
    list_classes([&](const v1::Event& event, uint32_t identity) { table->add_class(event.class_load(), identity); });
    dispatcher_.drain_and_call([&] {
      for (const auto& [load, identity] : concurrent_loads_) table->add_class(load, identity);
      stop_recording_loads();
      classes_.swap(table);
      has_overflowed_ = classes_->has_overflowed();
    });
  } catch (const std::exception&) {
    dispatcher_.drain_and_call(stop_recording_loads);
    throw;
  }
  synchronized_dropped_count_ = dropped_count;
}

}  // namespace jvmwatch
