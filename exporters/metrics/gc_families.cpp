#include "base/time.h"
#include "exporters/metrics/family_registry.h"
#include "proto/buckets.h"
#include "proto/enum_names.h"

namespace jvmwatch {

void write_pause_families(const v1::Measures& measures, MetricWriter& writer) {
  const auto add_pause_series = [&](const v1::PauseSeries& pauses, const auto& value) {
    writer.add_series(value,
                      MetricWriter::Labels{
                          {"gc", pauses.collector()}, {"kind", format_enum(pauses.kind())}, {"cause", pauses.cause()}});
  };
  writer.start_histogram("jvmwatch_gc_pause_seconds", "Stop-the-world pauses. Concurrent cycles are not pauses.");
  for (const v1::PauseSeries& pauses : measures.pauses()) {
    const auto to_span = [](const auto& counts) { return std::span(counts.data(), counts.size()); };
    // An empty series must be a native histogram too, or its first pause would start another series.
    static constexpr int64_t kEmptyBucket[] = {0};
    const std::span<const int64_t> fine_buckets =
        pauses.count() == 0 ? std::span<const int64_t>(kEmptyBucket) : to_span(pauses.fine_buckets());
    add_pause_series(pauses,
                     MetricWriter::Distribution{pauses.count(), to_seconds(from_nanos(pauses.nanos())), kPauseBounds,
                                                to_span(pauses.buckets()), pauses.first_fine_bucket(), fine_buckets});
  }
  writer.start_counter("jvmwatch_gc_pause_cpu_seconds_total", "CPU time of the process during pauses.");
  for (const v1::PauseSeries& pauses : measures.pauses()) {
    add_pause_series(pauses, to_seconds(from_nanos(pauses.cpu_nanos())));
  }
  writer.start_gauge("jvmwatch_gc_pause_longest_seconds", "The longest pause of the last two to three minutes.")
      .add_series(to_seconds(from_nanos(measures.longest_recent_pause_nanos())));
  writer.start_gauge("jvmwatch_gc_pause_in_progress_seconds", "Duration of the current pause, or 0.")
      .add_series(to_seconds(from_nanos(measures.gc_pause_in_progress_nanos())));
  writer.start_gauge("jvmwatch_gc_time_ratio", "Fraction of the last minute spent in pauses.")
      .add_series(measures.gc_time_ratio());
  writer.start_counter("jvmwatch_gc_concurrent_cycles_total", "Concurrent cycles completed.")
      .add_named_counts(measures.concurrent_cycles(), "gc");
}

void write_safepoint_families(const v1::Measures& measures, MetricWriter& writer) {
  const bool is_known = measures.sample().has_safepoints();
  const v1::Safepoints& safepoints = measures.sample().safepoints();
  writer.start_counter("jvmwatch_safepoints_total", "Safepoints, for any reason.")
      .add_series_if(is_known, safepoints.count());
  writer.start_counter("jvmwatch_safepoint_seconds_total", "Time in safepoints, including time to safepoint.")
      .add_series_if(is_known, to_seconds(from_nanos(safepoints.nanos())));
  writer.start_counter("jvmwatch_safepoint_sync_seconds_total", "Time waiting for threads to reach safepoints.")
      .add_series_if(is_known, to_seconds(from_nanos(safepoints.sync_nanos())));
  writer.start_gauge("jvmwatch_safepoint_in_progress_seconds", "Duration of the current safepoint, or 0.")
      .add_series_if(measures.has_safepoint_in_progress_nanos(),
                     to_seconds(from_nanos(measures.safepoint_in_progress_nanos())));
}

}  // namespace jvmwatch
