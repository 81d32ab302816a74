#pragma once

#include <optional>

#include "agent/hotspot/heap_regions.h"
#include "agent/hotspot/jvm.h"
#include "base/time.h"
#include "jvmwatch/v1/triage_measures.pb.h"
#include "os/cgroup.h"

namespace jvmwatch {

// Maintains the breakdown of the process's memory. A refresh walks the page tables and malloc's free lists, so the
// interval depends on whether RSS has changed, and grows with the CPU cost of the last refresh. Not thread-safe.
class MemoryBreakdownPoller {
 public:
  explicit MemoryBreakdownPoller(const Jvm& jvm);

  bool is_due(const v1::Sample& sample) const;
  void refresh(const v1::Sample& sample);

  // Has no parts if the last refresh exceeded its budget.
  const v1::MemoryAccount& get_breakdown() const { return breakdown_; }
  const CgroupStats& get_cgroup_stats() const { return cgroup_stats_; }
  // The memory in use outside the JVM's pools.
  std::optional<int64_t> get_native_bytes() const { return native_bytes_; }

 private:
  bool has_rss_changed(const v1::Sample& sample) const;

  const AddressRange heap_range_;
  v1::MemoryAccount breakdown_;
  CgroupStats cgroup_stats_;
  std::optional<int64_t> native_bytes_;
  int64_t last_retained_bytes_ = 0;
  std::optional<MonotonicTime> refresh_time_;
  Duration refresh_cpu_time_{};
  int64_t resident_bytes_ = 0;
  bool was_rss_changing_ = false;
};

}  // namespace jvmwatch
