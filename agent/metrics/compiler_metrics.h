#pragma once

#include "agent/metrics/metric_source.h"
#include "agent/metrics/poll_task.h"

namespace jvmwatch {

// Whether a full code cache has stopped the JIT compiler, from HotSpot's private variables. Without those, it sees only
// the permanent stop under -XX:-UseCodeCacheFlushing, which clears the flag UseCompiler. Register it after JvmPoller.
class CompilerMetrics : public MetricSource {
 public:
  explicit CompilerMetrics(const Jvm& jvm) : jvm_(jvm) {}

  void collect(v1::Measures& measures, MonotonicTime now) override;

 private:
  const Jvm& jvm_;
  std::optional<uintptr_t> flag_address_;  // Of UseCompiler. The lookup is deferred to keep it out of start-up
  bool was_flag_set_ = false;
};

// Parses the output of the diagnostic command Compiler.codecache.
v1::JitCompiler parse_code_cache_summary(std::string_view summary);

// Reads the same through that command, for JDK 9 and later whose libjvm has no symbol table.
class CompilerPoller : public PollTask {
 public:
  static constexpr PollSettings kSettings{
      .source = "compiler", .feature = Feature::kMemoryPools, .schedule = {.interval = 2s}, .needs_java_heap = true};

  bool poll(PollContext& context, MonotonicTime now) override;
};

}  // namespace jvmwatch
