#include "agent/metrics/compiler_metrics.h"

#include <algorithm>

#include "agent/hotspot/private_counters.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

constexpr int kCompilerRunning = 1, kCompilerShutDown = 2;

// An allocation can fail only in a code heap that cannot expand any further, and a code heap never shrinks.
bool is_code_heap_mostly_committed(const v1::MemoryPool& pool) {
  constexpr double kMinFraction = 0.75;  // The pools' sizes may be seconds old
  return pool.role() == v1::POOL_ROLE_CODE && pool.usage().committed() >= kMinFraction * pool.usage().max();
}

}  // namespace

void CompilerMetrics::collect(v1::Measures& measures, MonotonicTime /*now*/) {
  if (!flag_address_) flag_address_ = jvm_.structs.find_flag_address("UseCompiler");
  const bool is_flag_set = *flag_address_ != 0 && read_volatile<bool>(*flag_address_);
  was_flag_set_ = was_flag_set_ || is_flag_set;
  const PrivateCounters* counters = get_private_counters();
  const bool has_state = counters != nullptr && counters->compiler_state != nullptr;
  const int state = has_state ? *counters->compiler_state : kCompilerRunning;
  const bool is_shut_down = state == kCompilerShutDown || (was_flag_set_ && !is_flag_set);
  if (!is_flag_set && !is_shut_down) return;  // -Xint
  v1::JitCompiler& compiler = *measures.mutable_sample()->mutable_compiler();
  if (has_state || is_shut_down) compiler.set_enabled(state == kCompilerRunning && !is_shut_down);
  if (has_state && counters->compiler_stops != nullptr) compiler.set_code_cache_full_count(*counters->compiler_stops);
  // The JVM counts only the stops from which it can recover.
  if (is_shut_down && compiler.code_cache_full_count() == 0) compiler.set_code_cache_full_count(1);
}

// " total_blobs=1 nmethods=2 adapters=3\n compilation: disabled (not enough contiguous free space left)\n
//   stopped_count=1, restarted_count=0". Later JDKs have "Compilation: " and join the last two lines.
v1::JitCompiler parse_code_cache_summary(std::string_view summary) {
  constexpr std::string_view kCountKey = "stopped_count=";
  const std::string text = to_lowercase(summary);
  v1::JitCompiler compiler;
  if (text.contains("compilation: enabled")) compiler.set_enabled(true);
  if (text.contains("compilation: disabled (not enough")) compiler.set_enabled(false);
  if (const size_t offset = text.find(kCountKey); offset != text.npos && compiler.has_enabled()) {
    compiler.set_code_cache_full_count(parse_leading_number(summary.substr(offset + kCountKey.size())));
  }
  return compiler;
}

bool CompilerPoller::poll(PollContext& context, MonotonicTime /*now*/) {
  const PrivateCounters* counters = get_private_counters();
  if (context.jvm.version == 8 || counters == nullptr || counters->compiler_state != nullptr) return false;
  v1::Sample& sample = *context.values.measures.mutable_sample();
  if (sample.pools().empty()) return false;  // The runtime may lack the java.management module
  if (sample.has_compiler() && std::ranges::none_of(sample.pools(), is_code_heap_mostly_committed)) return true;
  *sample.mutable_compiler() =
      parse_code_cache_summary(context.jvm.management.run_command(context.jni, "Compiler.codecache"));
  return true;
}

}  // namespace jvmwatch
