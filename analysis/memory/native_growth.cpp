#include "analysis/memory/native_growth.h"

#include <algorithm>

#include "analysis/memory/diagnosis.h"

namespace jvmwatch {

double estimate_jvm_malloc_bytes(const History& history, const v1::MemoryAccount& breakdown, Duration duration) {
  const auto compute_increase = [&](v1::Resource resource) {
    const Series& series = history.get_series(resource);
    return duration >= history.get_mutator_duration() ? series.get_last_value() : series.compute_increase(duration);
  };
  return kCompilerArenaBytes + kMallocPerHeapByte * breakdown.heap_bytes() +
         kMallocPerMetaspaceByte * compute_increase(v1::RESOURCE_METASPACE) +
         kMallocPerThreadBytes * compute_increase(v1::RESOURCE_THREADS);
}

Growth classify_native_growth(const History& history, const v1::MemoryAccount& breakdown, const v1::Limit& limit) {
  Growth growth = ResourceTrend(history, v1::RESOURCE_NATIVE, limit).classify_trend();
  if (growth.trend.growth() < estimate_jvm_malloc_bytes(history, breakdown, get_duration(growth.trend))) {
    growth.kind = Growth::Kind::kNone;
  }
  return growth;
}

void NativeSamplingPolicy::record_growth(const Growth& growth, MutatorTime now) {
  const bool is_sustained = !growth.trend.slowing() && get_duration(growth.trend) >= kSustainedDuration;
  if (growth.kind != Growth::Kind::kNone && (is_sustained || should_sample())) {
    last_growth_time_ = now;
  } else if (last_growth_time_ && now - *last_growth_time_ >= idle_timeout_) {
    last_growth_time_.reset();
    idle_timeout_ = std::min(2 * idle_timeout_, kDailyPeriod);
  }
}

}  // namespace jvmwatch
