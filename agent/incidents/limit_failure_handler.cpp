#include "agent/incidents/limit_failure_handler.h"

#include <future>

#include "agent/hotspot/handle_hooks.h"
#include "agent/incidents/exhaustion.h"
#include "agent/jvm/jni_support.h"
#include "os/descriptor_table.h"
#include "os/mapping_table.h"

namespace jvmwatch {
namespace {

// A loop that retries accept() fails a million times a second, so failures are recorded at most this often.
constexpr Duration kMinFailureInterval = 5s;

// Long enough for a hooked call, whose report has a stack, to fail first.
constexpr Duration kMinDurationAtDescriptorLimit = 3s;

// Below this fraction of vm.max_map_count, ENOMEM means that the address space or the commit limit is exhausted.
constexpr double kMinMappingFractionAtFailure = 0.98;

}  // namespace

void LimitFailureHandler::on_failed_call(JNIEnv* jni, v1::Resource resource) {
  const bool is_descriptor = resource == v1::RESOURCE_FILE_DESCRIPTORS;
  auto& next_time = is_descriptor ? next_descriptor_failure_time_ : next_mapping_failure_time_;
  const MonotonicTime now = MonotonicClock::now();
  MonotonicTime expected_time = next_time;
  if (now < expected_time || !next_time.compare_exchange_strong(expected_time, now + kMinFailureInterval)) return;

  std::optional<LimitEvidenceSource::FailureState> state;
  if (!dependencies_.evidence.has_episode(resource)) {
    state = read_failure_state(resource);
    if (!state) return;
  }
  dependencies_.evidence.record_failure(resource, std::move(state));
  const Jvm& jvm = dependencies_.context.jvm;
  const LocalFrame frame(jni);
  v1::ResourceExhausted exhaustion =
      describe_exhaustion(jvm, jni, 0, is_descriptor ? "Too many open files" : "Map failed");
  exhaustion.set_resource(resource);
  submit_failure(exhaustion, dependencies_.resolver.resolve_frames(jni, CurrentStack(jvm).get_frames()));
}

// Returns nullopt if the call failed because of another limit.
std::optional<LimitEvidenceSource::FailureState> LimitFailureHandler::read_failure_state(v1::Resource resource) const {
  const bool is_descriptor = resource == v1::RESOURCE_FILE_DESCRIPTORS;
  dependencies_.context.flush_events();
  LimitEvidenceSource::FailureState state{
      .usage = dependencies_.handles.read_samples(resource),
      .history = dependencies_.history.copy_history(),
      .limit = is_descriptor ? read_descriptor_limit() : read_mapping_limit().value_or(0)};
  if (is_descriptor) state.usage.count_by_kind = count_descriptors_by_kind();
  // Listing the mappings would stall this thread for over 100 ms.
  const int64_t count = std::max(state.history.get_last_sample().process().mappings(), get_hooked_mapping_count());
  const bool is_at_limit = is_descriptor || (state.limit > 0 && count >= kMinMappingFractionAtFailure * state.limit);
  return is_at_limit ? std::optional(std::move(state)) : std::nullopt;
}

void LimitFailureHandler::on_sample(const v1::Sample& sample) {
  check_descriptors(sample.process());
  check_compiler(sample.compiler());
}

// For the descriptors of JNI libraries, such as Netty's native transport.
void LimitFailureHandler::check_descriptors(const v1::Process& process) {
  if (!process.has_open_fds() || !process.has_max_fds() || process.open_fds() < process.max_fds()) {
    return descriptor_limit_time_.reset();
  }
  const MonotonicTime now = MonotonicClock::now();
  if (!descriptor_limit_time_) descriptor_limit_time_ = now;
  if (now - *descriptor_limit_time_ < kMinDurationAtDescriptorLimit) return;
  const bool is_new = !dependencies_.evidence.has_episode(v1::RESOURCE_FILE_DESCRIPTORS);
  dependencies_.evidence.record_failure(v1::RESOURCE_FILE_DESCRIPTORS, std::nullopt);
  if (is_new) submit_stackless_failure(v1::RESOURCE_FILE_DESCRIPTORS, "No file descriptor is free");
}

void LimitFailureHandler::check_compiler(const v1::JitCompiler& compiler) {
  const MonotonicTime now = MonotonicClock::now();
  if (compiler.code_cache_full_count() <= code_cache_full_count_ || now < next_code_cache_failure_time_) return;
  code_cache_full_count_ = compiler.code_cache_full_count();
  next_code_cache_failure_time_ = now + kMinFailureInterval;
  dependencies_.evidence.record_failure(v1::RESOURCE_CODE_CACHE, std::nullopt);
  submit_stackless_failure(v1::RESOURCE_CODE_CACHE, "CodeCache is full. Compiler has been disabled");
}

void LimitFailureHandler::submit_stackless_failure(v1::Resource resource, const char* description) const {
  v1::ResourceExhausted exhaustion;
  exhaustion.set_resource(resource);
  exhaustion.set_description(description);
  submit_failure(exhaustion, {});
}

void LimitFailureHandler::submit_failure(const v1::ResourceExhausted& exhaustion, Frames frames) const {
  Incident incident = record_exhaustion(dependencies_.context, exhaustion, std::move(frames));
  incident.should_publish = [&evidence = dependencies_.evidence](const v1::Report& report) {
    evidence.store_report(report);
    return true;
  };
  // The future is also ready once an incident that the rate limit drops has been destroyed.
  auto completion = std::make_shared<std::promise<void>>();
  const std::future<void> future = completion->get_future();
  incident.on_complete = [completion = std::move(completion)] { completion->set_value(); };
  const MonotonicTime deadline = MonotonicClock::now() + OomHandler::kDefaultCaptureTimeout;
  dependencies_.oom_handler.on_failure(std::move(incident));
  // A JVM that has no mapping left crashes when it next commits memory.
  if (exhaustion.resource() == v1::RESOURCE_MEMORY_MAPPINGS) future.wait_for(deadline - MonotonicClock::now());
}

}  // namespace jvmwatch
