#include <algorithm>
#include <format>

#include "analysis/jvm/java_names.h"
#include "analysis/memory/diagnosis.h"
#include "analysis/memory/heap_advice.h"
#include "analysis/memory/heap_verdict.h"
#include "analysis/memory/suspect_paths.h"

namespace jvmwatch {
namespace {

class FailedHeapVerdict : public HeapVerdict {
 public:
  using HeapVerdict::HeapVerdict;

  void choose_verdict() {
    if (is_oversized_request()) return report_oversized_request();
    if (try_report_operations()) {
      add_region_padding_evidence(evidence_, report_);
      return;
    }
    const HeapCandidate& top = get_top_candidate();
    const bool has_leaking_holder = !top.is_operation && top.get_trend().growth() >= kMinLeakFraction * limit_bytes_;
    const v1::Trend& trend = has_leaking_holder ? top.get_trend() : live_set_trend_;
    const bool has_leak = has_leaking_holder || (trend.growth() >= kMinDiffuseLeakFraction * limit_bytes_ &&
                                                 get_duration(trend) >= kMinTrendDuration);
    if (has_leak && had_plateaued_before_operation(trend)) {
      candidates_[0].suspect.clear_trend();
      return report_undersized();
    }
    const bool has_padding = add_region_padding_evidence(evidence_, report_);
    if (has_padding && get_duration(trend) < kStartUpDuration) return report_padding(has_leak);
    if (has_leak && !evidence_.snapshot && is_burst(trend)) return report_burst(trend);
    if (has_leak)
      return is_in_class_initializer() ? report_initializer_failure() : report_leak(trend, has_leaking_holder);
    if (candidates_.empty() && run_duration_ < kMinTrendDuration) {
      report_.add_evidence("The heap filled before enough data was collected.");
      report_.add_advice("Run again with a larger -Xmx, so that a leak has time to show a trend.");
      return set_verdict(report_, v1::VERDICT_INCONCLUSIVE, false);
    }
    report_undersized();
  }

 private:
  const v1::Failure& get_failure() const { return evidence_.base_report.failure(); }

  bool is_array_size_failure() const { return evidence_.base_report.resource() == v1::RESOURCE_ARRAY_SIZE; }

  // The JVM does not report the requested size. It collects before it fails, so the request exceeded the free space.
  bool is_oversized_request() const {
    if (!evidence_.is_exhausted() || get_failure().description().starts_with("GC overhead")) return false;
    const v1::HeapAnalysis& heap = evidence_.get_heap();
    const double occupied_bytes = std::max<double>(used_bytes_, heap.bytes() + heap.region_padding().padding_bytes());
    if (!is_array_size_failure() && occupied_bytes >= kMaxHeadroomOccupancy * limit_bytes_) return false;
    const HeapCandidate& top = get_top_candidate();
    const double growth_bytes = top.get_trend().growth();
    const auto& stacks = top.suspect.allocation_stacks();
    const Frames& frames = get_failure().frames();
    // Without samples, a request from inside the class library is assumed to resize a container.
    const bool is_resize = stacks.empty() ? !frames.empty() && is_jdk_class(frames[0].class_name())
                                          : std::ranges::any_of(stacks, [&](const v1::AllocationSite& site) {
                                              return has_same_origin(site.frames(), frames);
                                            });
    if (is_resize && growth_bytes >= kMinResizedFraction * limit_bytes_) return false;
    return growth_bytes < kMaxGrowthBeforeOversizedRequest * limit_bytes_ ||
           (!stacks.empty() && get_duration(top.get_trend()) < kMinTrendDuration);
  }

  // The samples of a cache that replaces its entries are recent, but the live set shows that it was level.
  bool had_plateaued_before_operation(const v1::Trend& trend) const {
    double operation_bytes = 0;
    for (const HeapCandidate& candidate : candidates_) operation_bytes += candidate.is_operation ? candidate.bytes : 0;
    return operation_bytes >= kMinGrowthOfLimit * limit_bytes_ && get_duration(trend) >= kSustainedDuration &&
           live_set_.compute_increase(get_duration(trend) / 2) - operation_bytes < kMinChangeFraction * trend.growth();
  }

  bool is_burst(const v1::Trend& trend) const {
    return run_duration_ >= kSustainedDuration && get_duration(trend) < kBriefRunFraction * run_duration_ &&
           get_duration(trend) < kStartUpDuration && get_top_candidate().suspect.holder().empty();
  }

  void report_burst(const v1::Trend& trend) {
    add_growth_evidence(trend);
    report_.add_evidence("Without the holder, running calls cannot be distinguished from a leak that has just begun.");
    report_.add_advice(
        "Check whether the code that allocates there loads an unbounded input, or runs on many threads.");
    set_verdict(report_, v1::VERDICT_INCONCLUSIVE, false);
  }

  bool is_in_class_initializer() const {
    const auto has_initializer = [](const Frames& frames) {
      return std::ranges::contains(frames, "<clinit>", &v1::StackFrame::method);
    };
    const HeapCandidate& top = get_top_candidate();
    return get_duration(top.get_trend()) < kMaxInitializerDuration &&
           has_initializer(get_allocation_frames(evidence_, top.suspect)) && has_initializer(get_failure().frames());
  }

  // Loading a data set, filling a cache that is too large and one long operation all look like a short leak.
  bool is_leak_certain(const v1::Trend& trend) const {
    if (get_duration(trend) >= kStartUpDuration)
      return !trend.slowing() || get_top_candidate().get_holder().unbounded();
    const HeapCandidate& top = get_top_candidate();
    const Frames& frames = get_allocation_frames(evidence_, top.suspect);
    const bool is_start_up_code =
        std::ranges::contains(frames, "main", &v1::StackFrame::method) && get_duration(trend) > run_duration_ / 2;
    return get_duration(trend) >= kSustainedDuration && top.get_holder().unbounded() && !top.samples.empty() &&
           !has_path_step(top.suspect, v1::PathStep::STACK_LOCAL) && !is_start_up_code;
  }

  void report_leak(const v1::Trend& trend, bool has_leaking_holder) {
    add_growth_evidence(trend);
    const bool is_certain = has_leaking_holder && is_leak_certain(trend);
    if (!is_certain) report_.add_notes("A data set or a cache that is too large for this heap looks the same.");
    report_.add_advice("A larger -Xmx only delays the failure. " + format_leak_advice(get_top_candidate()));
    set_verdict(report_, v1::VERDICT_LEAK, is_certain);
  }

  void report_padding(bool has_growth) {
    move_to_top(*std::ranges::max_element(
        candidates_, {}, [](const HeapCandidate& candidate) { return candidate.get_holder().region_padding_bytes(); }));
    if (has_growth) report_.add_evidence("Suspect 1 was still growing. If it has no bound, it is also a leak.");
    set_verdict(report_, v1::VERDICT_UNDERSIZED, false);
  }

  void report_oversized_request() {
    report_.add_evidence(is_array_size_failure()
                             ? "The requested array length exceeds the JVM's limit for any heap size."
                             : std::format("One allocation did not fit, although {} of the heap's {} were free.",
                                           format_bytes(limit_bytes_ - used_bytes_), format_bytes(limit_bytes_)));
    report_.add_advice(
        "Check the size that this code requests, and how it is computed. Reject it, or process the data in batches.");
    candidates_.clear();
    v1::Suspect& request = candidates_.emplace_back().suspect;
    request.set_summary("the request that failed");
    *request.add_allocation_stacks()->mutable_frames() = get_failure().frames();
    // With less than half of the heap free, fragmentation can fail a moderate request too.
    set_verdict(report_, v1::VERDICT_OVERSIZED_REQUEST, is_array_size_failure() || used_bytes_ < limit_bytes_ / 2);
  }

  void report_initializer_failure() {
    report_.add_evidence("The heap filled during a class initializer, which runs only once.");
    report_.add_advice("Raise -Xmx, or load less data.");
    set_verdict(report_, v1::VERDICT_UNDERSIZED, false);
  }

  void report_undersized() {
    constexpr double kAdvisedHeapFactor = 1.5;
    std::ranges::sort(candidates_, std::greater(), &HeapCandidate::bytes);
    const HeapCandidate& top = get_top_candidate();
    report_.add_evidence(
        std::format("{} of {} are in use, and most of that had stopped growing: the free space is too small.",
                    format_bytes(used_bytes_), format_bytes(limit_bytes_)));
    report_.add_advice(std::format("Raise -Xmx, for example to {}m, or retain less in {}.",
                                   static_cast<int64_t>(limit_bytes_ * kAdvisedHeapFactor / kMiB),
                                   top.suspect.holder().empty() ? "memory" : top.suspect.holder()));
    // A leak also stops growing while a full heap starves the application.
    const bool has_long_plateau = live_set_.compute_increase(run_duration_ / 2) < used_bytes_ / 2;
    set_verdict(report_, v1::VERDICT_UNDERSIZED,
                evidence_.snapshot && run_duration_ >= kSustainedDuration && has_long_plateau &&
                    top.get_trend().shape() == v1::Trend::STABLE);
  }
};

}  // namespace

void diagnose_failed_heap(const Evidence& evidence, v1::Report& report) {
  FailedHeapVerdict verdict(evidence, report);
  verdict.choose_verdict();
  verdict.add_suspects();
}

}  // namespace jvmwatch
