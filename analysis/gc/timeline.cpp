#include "analysis/gc/timeline.h"

#include <algorithm>
#include <utility>

#include "analysis/gc/pools.h"

namespace jvmwatch {

void Timeline::add_event(const v1::Event& event) {
  constexpr size_t kMaxPoints = 600;
  Point point{.uptime = from_nanos<Uptime>(event.uptime_nanos()),
              .live_bytes = gc_model_.add_event(event).value_or(-1)};
  if (event.has_gc_pause() || event.has_gc_cycle()) {
    const HeapChange heap(event.has_gc_pause() ? event.gc_pause().pools() : event.gc_cycle().pools());
    point.high_bytes = heap.before.value_or(-1);
    point.low_bytes = heap.after.value_or(-1);
    point.committed_bytes = heap.committed.value_or(-1);
    const bool is_full = event.gc_pause().kind() == v1::PAUSE_KIND_FULL;
    if (event.has_gc_pause()) {
      (is_full ? point.full_pause : point.pause) = from_nanos(event.gc_pause().duration_nanos());
    }
  } else if (event.has_sample()) {
    const v1::MemoryUsage& heap = event.sample().heap();
    if (heap.has_used()) point.high_bytes = point.low_bytes = heap.used();
    if (heap.has_committed()) point.committed_bytes = heap.committed();
  } else {
    return;
  }
  add_point(point);
  while (points_.size() > kMaxPoints) {
    bucket_width_ *= 2;
    for (const Point& old_point : std::exchange(points_, {})) add_point(old_point);
  }
}

void Timeline::add_point(const Point& point) {
  const auto get_bucket_index = [&](Uptime time) { return time.time_since_epoch() / bucket_width_; };
  if (points_.empty() || get_bucket_index(point.uptime) > get_bucket_index(points_.back().uptime)) {
    return points_.push_back(point);
  }
  Point& last = points_.back();
  last.high_bytes = std::max(last.high_bytes, point.high_bytes);
  last.committed_bytes = std::max(last.committed_bytes, point.committed_bytes);
  last.pause = std::max(last.pause, point.pause);
  last.full_pause = std::max(last.full_pause, point.full_pause);
  if (point.low_bytes >= 0 && (last.low_bytes < 0 || point.low_bytes < last.low_bytes)) {
    last.low_bytes = point.low_bytes;
  }
  if (point.live_bytes >= 0) last.live_bytes = point.live_bytes;
}

void Timeline::copy_to(google::protobuf::RepeatedPtrField<v1::TimelinePoint>& points) const {
  for (const Point& point : points_) {
    v1::TimelinePoint& copy = *points.Add();
    copy.set_uptime_nanos(to_nanos(point.uptime));
    if (point.high_bytes >= 0) copy.set_heap_high_bytes(point.high_bytes);
    if (point.low_bytes >= 0) copy.set_heap_low_bytes(point.low_bytes);
    if (point.committed_bytes >= 0) copy.set_committed_bytes(point.committed_bytes);
    if (point.live_bytes >= 0) copy.set_live_set_bytes(point.live_bytes);
    if (point.pause >= 0ns) copy.set_pause_nanos(to_nanos(point.pause));
    if (point.full_pause >= 0ns) copy.set_full_pause_nanos(to_nanos(point.full_pause));
  }
}

}  // namespace jvmwatch
