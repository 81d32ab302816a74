#include "agent/native/native_sampler.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "agent/native/allocation_recorder.h"
#include "agent/native/hook_installer.h"
#include "agent/native/lookup_hooks.h"
#include "agent/native/site_tracker.h"
#include "agent/native/thread_countdown.h"

namespace jvmwatch {
namespace {

constexpr int kFirstJdkWithForeignFunctions = 19;

static_assert(NativeSampler::kMeanIntervalBytes == SampleSelector::kMeanIntervalBytes);

// Serializes start(), stop() and sweep_samples(). Like the hooks, it is global.
constinit std::mutex native_control_mutex;

}  // namespace

struct NativeSampler::State {
  State(const Jvm& jvm, JNIEnv* jni, const MutatorClock& clock)
      : java_stacks(jvm, jni), context{.clock = clock, .unwinder = unwinder, .java_stacks = java_stacks} {}

  void discard_samples(MutatorTime now) {
    allocation_recorder.get_table().clear();
    tracker = {};
    tracker.finish_sweep(now);
    statistics.start_time = now;
  }

  std::string resolve_site(JNIEnv* jni, const NativeSample& sample, LiveClassOrigins& origins) {
    v1::AllocationSite site;
    libraries.describe_stack(sample.stack.get_return_addresses(), sample.allocation_time, site);
    for (const CompactJavaFrame compact : sample.stack.get_java_frames()) {
      v1::StackFrame frame = java_stacks.describe_frame(compact);
      frame.set_origin(origins.get_origin(jni, nullptr, frame.class_name()));
      *site.add_frames() = std::move(frame);
    }
    if (sample.stack.has_more_java_frames && !site.frames().empty())
      site.mutable_frames()->rbegin()->set_omitted_callers(1);
    return site.SerializeAsString();
  }

  // Since the previous call. An idle process counts as using 1/10 of a core.
  Duration measure_cpu_time() {
    const MonotonicTime time = MonotonicClock::now();
    const ProcessCpuTime cpu_time = ProcessCpuClock::now();
    return std::max(cpu_time - std::exchange(sweep_cpu_time, cpu_time), (time - std::exchange(sweep_time, time)) / 10);
  }

  void publish_results() {
    statistics.dropped_sample_count = allocation_recorder.get_table().get_dropped_count();
    statistics.incomplete_stack_count = java_stacks.get_incomplete_count();
    statistics.hooked_library_count = installer.count_hooked_libraries();
    auto copy = std::make_shared<const SiteTracker>(tracker);
    const std::lock_guard lock(published_mutex);
    published_tracker.swap(copy);
    published_statistics = statistics;
  }

  NativeUnwinder unwinder;
  JavaStackReader java_stacks;
  AllocationRecorder::Context context;
  LibraryRegistry libraries;
  HookInstaller installer{libraries, unwinder};
  SiteTracker tracker;
  Statistics statistics;
  int origins_version = 0;  // Of the tracker's sites
  MonotonicTime sweep_time = MonotonicClock::now();
  ProcessCpuTime sweep_cpu_time = ProcessCpuClock::now();

  // Readers do not wait for a sweep, which may be waiting for the loader or the JVM. A leaf lock.
  std::mutex published_mutex;
  std::shared_ptr<const SiteTracker> published_tracker = std::make_shared<SiteTracker>();
  Statistics published_statistics;
};

NativeSampler::NativeSampler(const Jvm& jvm, const MutatorClock& clock, LiveClassOrigins& origins)
    : jvm_(jvm), clock_(clock), origins_(origins) {
  reserve_thread_countdown();
}

void NativeSampler::start(JNIEnv* jni) {
  const std::lock_guard lock(native_control_mutex);
  if (is_active_) return;
  locate_thread_countdown();
  if (state_ == nullptr) state_ = new State(jvm_, jni, clock_);
  State& state = *state_;
  state.installer.install_hooks(clock_.now());
  if (state.context.agent_code.end == 0) {
    const auto address = reinterpret_cast<uintptr_t>(&native_control_mutex);
    state.context.agent_code = state.libraries.find_library(address, clock_.now())->range;
    allocation_recorder.get_selector().seed(to_nanos(MonotonicClock::now()));
    if (jvm_.version >= kFirstJdkWithForeignFunctions) hook_foreign_function_lookups();
  }
  state.discard_samples(clock_.now());
  state.publish_results();
  // Only now, when every library's free() is hooked.
  allocation_recorder.set_context(&state.context);
  is_active_ = true;
}

void NativeSampler::stop() {
  const std::lock_guard lock(native_control_mutex);
  if (!is_active_.exchange(false)) return;
  State& state = *state_;
  allocation_recorder.set_context(nullptr);
  state.discard_samples(clock_.now());
  state.installer.remove_hooks(clock_.now());
  state.publish_results();
}

void NativeSampler::sweep_samples(JNIEnv* jni) {
  const std::lock_guard lock(native_control_mutex);
  if (!is_active_) return;
  State& state = *state_;
  SampleSelector& selector = allocation_recorder.get_selector();
  selector.replenish_budget(state.measure_cpu_time());
  const MutatorTime now = clock_.now();
  if (state.installer.install_hooks(now)) {
    ++state.statistics.reset_count;
    state.discard_samples(now);
  }
  if (const int version = origins_.get_version(); std::exchange(state.origins_version, version) != version) {
    state.tracker.invalidate_sites();
  }
  const SiteTracker::SiteResolver resolve_site = [&](const NativeSample& sample) {
    return state.resolve_site(jni, sample, origins_);
  };
  allocation_recorder.get_table().sweep_samples(selector, [&](const NativeSample& sample) {
    // A newer sample may be from a library that is not yet known.
    if (sample.allocation_time <= now) state.tracker.observe_sample(sample, resolve_site);
  });
  state.tracker.finish_sweep(now);
  state.publish_results();
}

SampleSet NativeSampler::read_samples() const {
  State* state = state_;
  if (state == nullptr) return {};
  std::unique_lock lock(state->published_mutex);
  const std::shared_ptr<const SiteTracker> tracker = state->published_tracker;
  lock.unlock();
  return tracker->read_samples();
}

NativeSampler::Statistics NativeSampler::get_statistics() const {
  State* state = state_;
  if (state == nullptr) return {};
  const std::lock_guard lock(state->published_mutex);
  return state->published_statistics;
}

}  // namespace jvmwatch
