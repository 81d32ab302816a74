#pragma once

#include <atomic>

#include "agent/incidents/incident_context.h"
#include "agent/incidents/limit_evidence_source.h"
#include "agent/incidents/oom_handler.h"
#include "agent/incidents/shared_history.h"

namespace jvmwatch {

// Reports the exhaustion of descriptors, mappings and the code cache. These are not OutOfMemoryErrors, so they never
// end the JVM, whatever its flags and on_oom say.
class LimitFailureHandler {
 public:
  struct Dependencies {
    const IncidentContext& context;
    FrameResolver& resolver;
    const SharedHistory& history;
    const HandleTracker& handles;
    LimitEvidenceSource& evidence;
    OomHandler& oom_handler;
  };

  explicit LimitFailureHandler(const Dependencies& dependencies) : dependencies_(dependencies) {}

  // On the thread whose call has failed. Thread-safe.
  void on_failed_call(JNIEnv* jni, v1::Resource resource);

  // Under the dispatcher's lock. Detects the failures that no hook sees.
  void on_sample(const v1::Sample& sample);

 private:
  std::optional<LimitEvidenceSource::FailureState> read_failure_state(v1::Resource resource) const;
  void check_descriptors(const v1::Process& process);
  void check_compiler(const v1::JitCompiler& compiler);
  void submit_failure(const v1::ResourceExhausted& exhaustion, Frames frames) const;
  void submit_stackless_failure(v1::Resource resource, const char* description) const;

  const Dependencies dependencies_;
  std::atomic<MonotonicTime> next_descriptor_failure_time_, next_mapping_failure_time_;

  // Guarded by the dispatcher's lock.
  std::optional<MonotonicTime> descriptor_limit_time_;  // Since when no descriptor has been free
  int64_t code_cache_full_count_ = 0;
  MonotonicTime next_code_cache_failure_time_;
};

}  // namespace jvmwatch
