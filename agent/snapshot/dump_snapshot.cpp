#include "agent/snapshot/dump_snapshot.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "agent/hotspot/code_sources.h"
#include "agent/hotspot/heap_regions.h"
#include "agent/jvm/jni_support.h"
#include "agent/snapshot/dump_directory.h"
#include "analysis/gc/pools.h"
#include "analysis/heap/hprof/analyze_dump.h"
#include "base/error.h"
#include "os/cgroup.h"
#include "os/child_process.h"
#include "os/system_paths.h"

namespace jvmwatch {
namespace {

constexpr char kFileName[] = "heap.hprof";

// Returns the free memory beyond `required_bytes` and the reserve. Throws if that is negative.
int64_t check_dump_headroom(int64_t required_bytes) {
  required_bytes += ChildProcess::kReserveBytes;
  const MemoryHeadroom headroom = read_memory_headroom();
  if (headroom.available_bytes < required_bytes) {
    throw_error("analyzing a heap dump needs {} of free memory; {} available ({})", format_bytes(required_bytes),
                format_bytes(std::max<int64_t>(headroom.available_bytes, 0)), headroom.limit_name);
  }
  return headroom.available_bytes - required_bytes;
}

v1::HeapAnalysis analyze_dump_in_child(const Jvm& jvm, FileDescriptor file, std::span<const uint64_t> handles,
                                       MonotonicTime deadline, const v1::HeapQuery& query) {
  const int descriptor = file.get();
  const auto source = heap::open_byte_source(std::move(file));
  const int64_t available_bytes = check_dump_headroom(0);
  const heap::AnalysisOptions options{ChildProcess::create_workers(choose_worker_count()),
                                      static_cast<uint64_t>(available_bytes / 2), find_g1_region_bytes(jvm.structs),
                                      query};
  const std::function<std::string()> work = [&] {
    return heap::analyze_dump(*source, options, handles, read_java_command(jvm.structs)).SerializeAsString();
  };
  ChildProcess child(available_bytes);
  // The child does not read the heap. Without it, the JVM's writes copy no page and split no huge page.
  const AddressRange heap = jvm.get_collector() == v1::COLLECTOR_ZGC ? AddressRange() : find_reserved_heap(jvm.structs);
  madvise(reinterpret_cast<void*>(heap.start), heap.end - heap.start, MADV_DONTFORK);
  child.start(work, descriptor);
  madvise(reinterpret_cast<void*>(heap.start), heap.end - heap.start, MADV_DOFORK);
  v1::HeapAnalysis result;
  if (child.wait_until(deadline) != ChildProcess::Outcome::kDone ||
      !result.ParseFromArray(child.get_result().data(), child.get_result().size())) {
    throw_error("{}", child.format_error());
  }
  return result;
}

// Nothing can stop this analysis for lack of memory, so it requires the file's size, which the graph never exceeds.
v1::HeapAnalysis analyze_dump_in_process(const Jvm& jvm, FileDescriptor file, std::span<const uint64_t> handles,
                                         MonotonicTime deadline, const v1::HeapQuery& query) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) throw_system_error("cannot read the size of the heap dump");
  const auto budget_bytes = static_cast<uint64_t>(check_dump_headroom(status.st_size) / 2);
  const auto source = heap::open_byte_source(std::move(file));
  source->on_progress = [deadline](uint64_t offset) {
    if (MonotonicClock::now() > deadline) throw_error("deadline exceeded at offset {} of the heap dump", offset);
  };
  return heap::analyze_dump(*source, {{}, budget_bytes, find_g1_region_bytes(jvm.structs), query}, handles,
                            read_java_command(jvm.structs));
}

}  // namespace

HeapDumpAnalyzer::HeapDumpAnalyzer(JNIEnv* jni) {
  // The JVM encodes the path by the locale, so only ASCII is guaranteed to stay unchanged.
  temporary_directory_ = get_absolute_temporary_directory();
  if (std::ranges::any_of(temporary_directory_, [](unsigned char c) { return c >= 0x80; }))
    temporary_directory_ = "/tmp";
  dump_directory_ = DumpDirectory::generate_path(temporary_directory_);
  const LocalFrame frame(jni);
  jstring path = jni->NewStringUTF(std::format("{}/{}", dump_directory_, kFileName).c_str());
  check_jni(jni, "NewStringUTF");
  dump_path_ = static_cast<jstring>(jni->NewGlobalRef(path));
}

void HeapDumpAnalyzer::remove_abandoned_dumps() const { DumpDirectory::remove_abandoned(temporary_directory_); }

// A full disk would affect the application, and a file on tmpfs counts against the cgroup's memory limit.
void HeapDumpAnalyzer::check_free_space(int64_t heap_bytes, int jdk_version) const {
  const bool is_written_twice = jdk_version >= 22;  // First as FILE.p0, which is then appended to FILE
  const int64_t required_bytes = heap_bytes / 2 * 3 * (is_written_twice ? 2 : 1);
  struct statfs disk{};
  if (statfs(temporary_directory_.c_str(), &disk) != 0) {
    throw_system_error("cannot write a heap dump to {}", temporary_directory_);
  }
  int64_t available_bytes = disk.f_bavail * disk.f_bsize;
  if (disk.f_type == TMPFS_MAGIC) available_bytes = std::min(available_bytes, check_dump_headroom(0));
  if (available_bytes < required_bytes) {
    throw_error("a heap dump needs up to {}{}, and {} has {} available; start the JVM with TMPDIR on a larger disk",
                format_bytes(required_bytes), is_written_twice ? " (twice its size, from JDK 22 on)" : "",
                temporary_directory_, format_bytes(std::max<int64_t>(available_bytes, 0)));
  }
}

v1::HeapAnalysis HeapDumpAnalyzer::analyze_heap(const Jvm& jvm, JNIEnv* jni, std::span<const jweak> weak_samples,
                                                SnapshotMethod method, int64_t heap_bytes, MonotonicTime deadline,
                                                const v1::HeapQuery& query) const {
  remove_abandoned_dumps();
  const bool is_in_process = method == SnapshotMethod::kInProcessDump;
  check_dump_headroom(is_in_process ? heap_bytes : 0);
  // The dump includes garbage, which `heap_bytes` may omit.
  const int64_t resident_bytes = find_number_after(read_file("/proc/self/status"), "VmRSS:").value_or(0) * kKiB;
  check_free_space(std::max(heap_bytes, std::min(resident_bytes, jvm.get_max_heap_bytes())), jvm.version);
  // A dump records the address of each global reference, which identifies the samples in it.
  std::vector<GlobalRef<jobject>> samples;
  std::vector<uint64_t> handles;
  for (jweak sample : weak_samples) {
    constexpr uint64_t kHandleTagMask = 3;
    handles.push_back(reinterpret_cast<uint64_t>(samples.emplace_back(jni, sample).get()) & ~kHandleTagMask);
  }

  FileDescriptor file;
  const MonotonicTime start_time = MonotonicClock::now();
  {
    const DumpDirectory directory(dump_directory_);
    // A GC first takes longer, but if the dump omits virtual thread stacks, garbage looks like objects that they hold.
    const bool dumps_garbage = !is_concurrent(jvm.get_collector());
    jvm.management.dump_heap(jni, dump_path_, dumps_garbage && jvm.version >= 19 && jvm.version <= 21);
    file = open_file(std::format("{}/{}", dump_directory_, kFileName), O_RDONLY);
  }
  const Duration pause_duration = MonotonicClock::now() - start_time;
  samples.clear();

  v1::HeapAnalysis result = is_in_process ? analyze_dump_in_process(jvm, std::move(file), handles, deadline, query)
                                          : analyze_dump_in_child(jvm, std::move(file), handles, deadline, query);
  result.set_source(v1::HEAP_SOURCE_LIVE_DUMP);
  result.set_pause_nanos(to_nanos(pause_duration));
  return result;
}

}  // namespace jvmwatch
