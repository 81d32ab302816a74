#include "agent/snapshot/fork_snapshot.h"

#include <sys/resource.h>

#include "agent/snapshot/heap_roots.h"
#include "agent/snapshot/hprof_writer.h"
#include "agent/snapshot/live_graph.h"
#include "analysis/heap/analysis.h"
#include "base/text.h"
#include "os/file.h"

namespace jvmwatch {
namespace {

constexpr Duration kMaxBlockingPause = 30s;
constexpr Duration kHprofStallTimeout = 1min;  // The child waits for the client's disk

bool is_shared_memory(const ObjectLayout& layout) {
  const std::string maps = read_file("/proc/self/maps");
  return std::ranges::any_of(split(maps, '\n'), [&](std::string_view line) {
    const size_t permissions = line.find(' ');
    return permissions != line.npos && line.substr(permissions + 4, 1) == "s" &&
           layout.is_in_heap(parse_leading_number(line, 16));
  });
}

// Created at the first snapshot, so it costs nothing in a JVM that never takes one.
jvmtiEnv* get_tagging_environment(const Jvm& jvm) {
  static jvmtiEnv* jvmti = nullptr;
  if (jvmti == nullptr && jvm.vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_2) != JNI_OK) {
    throw_error("GetEnv(JVMTI_VERSION_1_2) failed");
  }
  const jvmtiCapabilities capabilities{.can_tag_objects = 1};
  check_jvmti(jvmti->AddCapabilities(&capabilities), "AddCapabilities");
  return jvmti;
}

int64_t read_peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * kKiB;
}

v1::HeapAnalysis write_hprof_in_child(LiveGraph& graph, const HeapLayout& layout, const HprofOutput& output) {
  HprofWriter writer(graph, layout, output.socket, output.should_redact, UnixClock::now());
  if (layout.objects.zgc_heap != nullptr) check_zgc_consistency(*layout.objects.zgc_heap, writer.get_object_count());
  v1::HeapAnalysis summary;
  summary.set_objects(writer.get_object_count());
  summary.set_bytes(writer.write_dump());
  if (const uint64_t count = writer.get_truncated_array_count(); count > 0)
    summary.add_notes(std::format("The dump has only the first 4 GiB of {}.", format_count(count, "array")));
  return summary;
}

}  // namespace

Result<HeapLayout> read_heap_layout(const Jvm& jvm) {
  try {
    const bool is_zgc = jvm.get_collector() == v1::COLLECTOR_ZGC;
    if (is_zgc) std::ignore = ZgcStructs(jvm);
    HeapLayout layout(jvm.structs, jvm.version);
    if (!is_zgc && is_shared_memory(layout.objects))
      return make_error("this JVM's heap is shared memory, which a fork does not copy");
    return layout;
  } catch (const std::runtime_error& error) {
    return make_error("{}", error.what());
  }
}

ForkAnalyzer::ForkAnalyzer(const Jvm& jvm, const HeapLayout& layout) : jvm_(jvm), layout_(layout), free_space_(jvm) {
  if (jvm.get_collector() == v1::COLLECTOR_ZGC) zgc_structs_.emplace(jvm);
}

std::string ForkAnalyzer::run_in_child(const RootSet& roots, const SnapshotOptions& request, const SnapshotPlan& plan,
                                       const heap::AnalysisOptions& options, const ZgcCopyBuffer* copy_buffer) const {
  const int64_t inherited_bytes = read_peak_resident_bytes();
  HeapLayout layout = layout_;
  std::optional<ZgcHeap> zgc_heap;
  if (zgc_structs_) {
    // The application has allocated more since the plan was made.
    const int64_t max_copy_bytes = plan.zgc_copy_bytes + plan.max_child_bytes / 2;
    capture_zgc_heap(zgc_heap.emplace(*zgc_structs_), copy_buffer, max_copy_bytes, options.workers);
    layout.objects.set_zgc_heap(*zgc_heap);
  }
  ChildProcess::signal_ready();
  if (zgc_heap) zgc_heap->detach_shared_pages();

  std::optional<JavaStacks> stacks;
  std::string stack_error;
  try {
    stacks.emplace(jvm_, layout);
  } catch (const std::runtime_error& error) {
    stack_error = error.what();
  }
  LiveGraph graph(layout.objects, layout.classes, roots, stacks ? &*stacks : nullptr, ChildProcess::exit_rejected);
  v1::HeapAnalysis result =
      request.hprof_output ? write_hprof_in_child(graph, layout, *request.hprof_output) : graph.analyze(options);
  if (zgc_heap && !request.hprof_output) check_zgc_consistency(*zgc_heap, result.objects());
  if (!stacks) result.add_notes(std::format("The holders have no thread counts or stacks: {}.", stack_error));
  result.set_analysis_memory_bytes(read_peak_resident_bytes() - inherited_bytes);
  return result.SerializeAsString();
}

std::expected<v1::HeapAnalysis, ForkError> ForkAnalyzer::analyze_heap(JNIEnv* jni, const SnapshotOptions& request,
                                                                      const SnapshotPlan& plan,
                                                                      MonotonicTime deadline) {
  const bool is_blocking = plan.method == SnapshotMethod::kBlockingFork;
  ChildProcess child(plan.max_child_bytes);
  {
    // Unmapped at the end of this block, so that its memory is freed when the child exits.
    std::optional<ZgcCopyBuffer> copy_buffer;
    if (zgc_structs_ && !is_blocking &&
        !copy_buffer.emplace(jvm_.get_max_heap_bytes()).allocate_pages(plan.zgc_copy_bytes))
      return std::unexpected(ForkError{ChildProcess::Outcome::kOutOfMemory, "out of memory for a copy of the heap"});
    const ThreadCpuTime roots_start_time = ThreadCpuClock::now();
    HeapRoots roots(get_tagging_environment(jvm_), jni, request.samples);
    pause_cpu_time_ = std::min(roots.pause_duration, ThreadCpuClock::now() - roots_start_time);
    const heap::AnalysisOptions options{ChildProcess::create_workers(choose_worker_count()),
                                        static_cast<uint64_t>(plan.dominator_budget_bytes),
                                        find_g1_region_bytes(jvm_.structs), request.query};
    const std::function<std::string()> work = [&] {
      return run_in_child(roots, request, plan, options, copy_buffer ? &*copy_buffer : nullptr);
    };
    const auto fork_child = [&] {
      const ThreadCpuTime fork_start_time = ThreadCpuClock::now();
      free_space_.exclude_from_fork(
          [&] { child.start(work, request.hprof_output ? request.hprof_output->socket : -1); });
      pause_cpu_time_ += ThreadCpuClock::now() - fork_start_time;
      const auto pause_deadline = std::min<MonotonicTime>(deadline, MonotonicClock::now() + kMaxBlockingPause);
      if (is_blocking) child.wait_until(pause_deadline);
      if (copy_buffer) child.wait_until_ready(pause_deadline);
    };
    roots.run_at_safepoint(fork_child, zgc_structs_.has_value());
    pause_duration_ += roots.pause_duration;
  }
  if (request.on_heap_captured) request.on_heap_captured();
  const ChildProcess::Outcome outcome =
      child.wait_until(deadline, request.hprof_output ? kHprofStallTimeout : ChildProcess::kDefaultStallTimeout);
  v1::HeapAnalysis result;
  if (outcome != ChildProcess::Outcome::kDone ||
      !result.ParseFromArray(child.get_result().data(), child.get_result().size())) {
    return std::unexpected(ForkError{outcome, child.format_error(), child.is_ready()});
  }
  result.set_source(v1::HEAP_SOURCE_LIVE_SNAPSHOT);
  result.set_pause_nanos(to_nanos(pause_duration_));
  if (is_blocking)
    result.add_notes("No memory was free for copied pages, so the application was paused while the heap was read.");
  return result;
}

}  // namespace jvmwatch
