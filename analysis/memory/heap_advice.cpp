#include "analysis/memory/heap_advice.h"

#include <bit>
#include <format>

#include "analysis/memory/suspect_paths.h"

namespace jvmwatch {

std::string format_leak_advice(const HeapCandidate& candidate) {
  const v1::Suspect& suspect = candidate.suspect;
  if (has_path_step(suspect, v1::PathStep::FINALIZER_REFERENT)) {
    return "Objects are allocated faster than they are finalized. Unblock the finalizer thread, or close them and "
           "remove finalize().";
  }
  if (suspect.holder().empty()) return "Find what retains the objects allocated there, and release or bound it.";
  if (candidate.get_holder().queue()) {
    return std::format("Bound {}, and find out why its consumers fall behind.", suspect.holder());
  }
  if (has_path_name(suspect, "java.lang.Thread.threadLocals") ||
      has_path_name(suspect, "Thread.inheritableThreadLocals")) {
    return "Call remove() on the ThreadLocal when a task ends: pooled threads retain its values.";
  }
  return std::format("Remove entries from {}, or {}.", suspect.holder(),
                     candidate.get_holder().unbounded() ? "bound it" : "give it a bound that fits the heap");
}

bool add_region_padding_evidence(const Evidence& evidence, v1::Report& report) {
  constexpr uint64_t kMaxRegionBytes = 32 * kMiB;  // Before JDK 18
  const v1::RegionPadding& padding = evidence.get_heap().region_padding();
  const double limit_bytes = evidence.get_limit(v1::RESOURCE_HEAP).value();
  if (padding.objects() == 0 || padding.padding_bytes() < kMinPaddingFraction * limit_bytes) return false;
  const uint64_t mean_object_bytes = padding.object_bytes() / padding.objects();
  report.add_evidence(std::format(
      "{} ({:.0f}% of the heap) is wasted: each of {} humongous objects, of {} on average, occupies whole G1 regions "
      "of {}.",
      format_bytes(padding.padding_bytes()), 100 * padding.padding_bytes() / limit_bytes,
      format_count(padding.objects()), format_bytes(mean_object_bytes), format_bytes(padding.region_bytes())));
  const uint64_t region_bytes = std::bit_ceil(2 * mean_object_bytes + 1);
  report.add_advice(std::format(
      "Make those objects, header included, a multiple of the region size or less than half of it{}.",
      region_bytes <= kMaxRegionBytes ? std::format(", or set -XX:G1HeapRegionSize={}m", region_bytes / kMiB) : ""));
  return true;
}

}  // namespace jvmwatch
