#pragma once

#include <vector>

#include "analysis/gc/gc_model.h"
#include "base/time.h"
#include "jvmwatch/v1/timeline.pb.h"

namespace jvmwatch {

// Downsamples any number of events to a bounded number of chart points. Preserves peaks.
class Timeline {
 public:
  void add_event(const v1::Event& event);
  void start_run() { gc_model_ = {}; }  // Events of another JVM follow
  void copy_to(google::protobuf::RepeatedPtrField<v1::TimelinePoint>& points) const;

 private:
  // A negative value is unknown.
  struct Point {
    Uptime uptime;
    int64_t high_bytes = -1, low_bytes = -1, committed_bytes = -1, live_bytes = -1;
    Duration pause{-1}, full_pause{-1};
  };

  void add_point(const Point& point);

  std::vector<Point> points_;
  Duration bucket_width_{1};
  GcModel gc_model_;
};

}  // namespace jvmwatch
