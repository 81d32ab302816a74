#include "exporters/metrics/family_registry.h"

namespace jvmwatch {

void write_heap_families(const v1::Measures& measures, MetricWriter& writer) {
  const v1::Sample& sample = measures.sample();
  const int64_t max_bytes = sample.heap().max() > 0 ? sample.heap().max() : measures.run().max_heap_bytes();
  writer.start_gauge("jvmwatch_heap_max_bytes", "Maximum heap size.").add_series_if(max_bytes > 0, max_bytes);
  writer.start_counter("jvmwatch_heap_allocated_bytes_total", "Bytes allocated by all threads.")
      .add_series_if(sample.has_allocated_bytes(), sample.allocated_bytes());
  writer.start_counter("jvmwatch_heap_promoted_bytes_total", "Growth of the old generation in young pauses.")
      .add_series_if(sample.has_promoted_bytes(), sample.promoted_bytes());
  writer.start_gauge("jvmwatch_heap_after_gc_bytes", "Heap in use after the latest collection.")
      .add_series_if(sample.has_heap_after_gc_bytes(), sample.heap_after_gc_bytes());
  writer
      .start_gauge("jvmwatch_heap_live_set_bytes",
                   "Heap in use after the latest collection, minus estimated old garbage.")
      .add_series_if(sample.has_live_set_bytes(), sample.live_set_bytes());
  writer.start_gauge("jvmwatch_gc_tenuring_threshold", "Age at which survivors are promoted.")
      .add_series_if(measures.has_tenuring_threshold(), measures.tenuring_threshold());
  writer.start_gauge("jvmwatch_gc_survivor_bytes", "Survivors of the latest young pause, by age.");
  for (int i = 0; i < measures.survivor_bytes_by_age_size(); ++i) {
    writer.add_series(measures.survivor_bytes_by_age(i), {{"age", std::to_string(i + 1)}});
  }
}

}  // namespace jvmwatch
