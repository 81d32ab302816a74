#include "agent/incidents/process_memory_tracker.h"

#include <algorithm>
#include <format>
#include <utility>

#include "agent/hotspot/counters.h"
#include "agent/hotspot/oom_flags.h"
#include "agent/runtime/feature_registry.h"
#include "agent/runtime/logger.h"
#include "analysis/memory/thresholds.h"

namespace jvmwatch {
namespace {

// Of the increase between two breakdowns. Steady growth has at most half of it in the last second.
constexpr double kMinBurstFraction = 0.75;

}  // namespace

void ProcessMemoryTracker::review_flags(JNIEnv* jni, const HeapPools& heap_pools) {
  std::optional<HeapDumpSettings> heap_dump_settings = read_heap_dump_settings(jvm_);
  std::optional<HeapDumpTarget> heap_dump_target = find_heap_dump_target(jvm_);
  if (!heap_dump_target && !read_cgroup_stats().memory_limit_bytes) return;
  if (!heap_pools.can_allocate()) return;
  FlagTable flags(jvm_.management.run_command(jni, "VM.flags -all"),
                  find_perf_counters(jvm_.structs).get_string("java.rt.vmArgs"));
  const std::lock_guard lock(mutex_);
  heap_dump_settings_ = std::move(heap_dump_settings);
  heap_dump_target_ = std::move(heap_dump_target);
  flags_.emplace(std::move(flags));
  update_findings_locked();
  publish_state_locked();
}

std::optional<v1::MemoryAccount> ProcessMemoryTracker::try_poll_breakdown(const v1::Sample& sample,
                                                                          SharedHistory& history) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return std::nullopt;
  if (poller_.is_due(sample)) {  // A repeated value would look like a plateau
    refresh_breakdown_locked(sample, std::bind_front(&SharedHistory::add_native_usage, &history));
  }
  polled_resident_bytes_ = sample.process().resident_bytes();
  if (!std::exchange(has_new_breakdown_, false)) return std::nullopt;
  return poller_.get_breakdown();
}

void ProcessMemoryTracker::refresh_breakdown(const v1::Sample& sample, const NativeUsageSink& add_native_usage) {
  const std::lock_guard lock(mutex_);
  refresh_breakdown_locked(sample, add_native_usage);
}

ProcessMemoryTracker::State ProcessMemoryTracker::copy_state() const {
  const std::lock_guard lock(state_mutex_);
  return state_;
}

void ProcessMemoryTracker::publish_state_locked() {
  const std::lock_guard lock(state_mutex_);
  state_ = {poller_.get_breakdown(), poller_.get_cgroup_stats(), findings_};
}

void ProcessMemoryTracker::refresh_breakdown_locked(const v1::Sample& sample, const NativeUsageSink& add_native_usage) {
  const std::optional<int64_t> previous_bytes = poller_.get_native_bytes();
  const Duration interval = MonotonicClock::now() - std::exchange(refresh_time_, MonotonicClock::now());
  run_feature(Feature::kMemoryBreakdown, [&] { poller_.refresh(sample); });
  has_new_breakdown_ = true;
  update_findings_locked();
  publish_state_locked();
  const std::optional<int64_t> bytes = poller_.get_native_bytes();
  if (!bytes) return;
  // A series interpolates between its points, which would turn a burst at the end of a long interval into a trend.
  const int64_t increase_bytes = *bytes - previous_bytes.value_or(*bytes);
  const int64_t burst_bytes = sample.process().resident_bytes() - polled_resident_bytes_;
  if (interval >= kMinTrendDuration && increase_bytes >= kMinGrowthBytes &&
      burst_bytes >= kMinBurstFraction * increase_bytes) {
    add_native_usage(*bytes - std::min(burst_bytes, increase_bytes));
  }
  add_native_usage(*bytes);
}

// The heap dump's flags are the only manageable ones that the findings depend on.
void ProcessMemoryTracker::refresh_heap_dump_locked() {
  std::optional<HeapDumpSettings> settings = read_heap_dump_settings(jvm_);
  if (settings == heap_dump_settings_) return;
  heap_dump_target_ = find_heap_dump_target(jvm_);
  heap_dump_settings_ = std::move(settings);
  const bool is_gzipped = heap_dump_settings_ && heap_dump_settings_->is_gzipped;
  flags_->set_flag("HeapDumpGzipLevel", is_gzipped ? "1" : "0", v1::FLAG_ORIGIN_MANAGEMENT);
  logged_finding_ids_.erase("heap_dump_will_fail");
}

void ProcessMemoryTracker::update_findings_locked() {
  if (!flags_) return;
  refresh_heap_dump_locked();
  const v1::MemoryAccount& breakdown = poller_.get_breakdown();
  const bool is_measured = breakdown.resident_bytes() > 0;
  HostEnvironment host{is_measured ? poller_.get_cgroup_stats() : read_cgroup_stats(), heap_dump_target_};
  // The kernel reclaims file-backed pages before it kills a process.
  if (is_measured) host.non_heap_bytes = breakdown.resident_bytes() - breakdown.heap_bytes() - breakdown.file_bytes();
  findings_ = find_flag_problems(*flags_, host);
  for (const v1::Finding& finding : findings_) {
    const bool is_urgent = finding.severity() == v1::SEVERITY_CRITICAL || finding.id() == "heap_dump_will_fail";
    if (is_urgent && logged_finding_ids_.insert(finding.id()).second) {
      log_message(std::format("warning: {}. {} {}", finding.summary(), finding.evidence(), finding.advice()));
    }
  }
}

}  // namespace jvmwatch
