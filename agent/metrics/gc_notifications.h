#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/metrics/recent_maximum.h"
#include "jvmwatch/v1/measures.pb.h"

namespace jvmwatch {

// Reproduces the counts of a Java GC notification listener, which define Micrometer's and OpenTelemetry's families.
// They are derived from pauses and collector totals, as a listener would allocate on the Java heap.
class GcNotifications {
 public:
  void add_pause(const v1::GcPause& pause, MonotonicTime now);
  void add_cycle(const v1::GcCycle& cycle);

  // `measures` must contain the collectors and their concurrent cycles.
  void collect(v1::Measures& measures, MonotonicTime now);

 private:
  struct Series {
    v1::CollectionSeries totals;
    RecentMaximum max_duration;
  };
  struct Collector {
    bool has_bean = false;
    int64_t count = 0;
    Duration total_time{};
    std::map<std::pair<std::string_view, std::string>, Series> series_by_action_and_cause;
    std::vector<std::string> causes_since_cycle;  // One for each pause
    std::string latest_cause = "unknown";
  };

  void record_collection(const std::string& name, std::string_view action, const std::string& cause, Duration duration,
                         MonotonicTime now);
  void record_new_cycles(const v1::CollectorTotals& bean, MonotonicTime now);
  void update_long_lived(const google::protobuf::RepeatedPtrField<v1::PoolChange>& pools, bool is_major);

  std::map<std::string, Collector> collectors_;
  v1::LongLived long_lived_;
};

}  // namespace jvmwatch
