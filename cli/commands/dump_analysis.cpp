#include "cli/commands/dump_analysis.h"

#include <malloc.h>
#include <sys/resource.h>

#include "analysis/heap/hprof/analyze_dump.h"
#include "base/units.h"
#include "cli/output/console.h"
#include "os/cgroup.h"
#include "os/spill_files.h"

namespace jvmwatch {
namespace {

constexpr int kMaxDumpWorkers = 16;
constexpr int64_t kMinBytesPerWorker = 64 * kMiB;

// What a resource limit leaves beyond the use that `status_key` gives in /proc/self/status.
int64_t read_rlimit_headroom(int resource, std::string_view status_key) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur > INT64_MAX) return INT64_MAX;
  const int64_t used_kib = find_number_after(try_read_file("/proc/self/status").value_or(""), status_key).value_or(0);
  return static_cast<int64_t>(limit.rlim_cur) - used_kib * kKiB;
}

// The budget is compared with a worst case, of which a typical graph needs a quarter.
uint64_t choose_dominator_budget(uint64_t memory_bytes, const std::optional<SpillDirectory>& directory) {
  constexpr uint64_t kMaxSpillFactor = 6;  // Bounds the paging
  if (!directory) return memory_bytes / 3 * 2;
  return memory_bytes / 3 * 2 +
         std::min(directory->available_bytes / 2 / kMaxSpillFactor, memory_bytes) * kMaxSpillFactor;
}

}  // namespace

v1::HeapAnalysis analyze_dump_file(heap::ByteSource& source, uint64_t file_bytes, const v1::HeapQuery& query) {
  const int64_t memory_bytes = std::max<int64_t>(
      std::min(read_cgroup_stats().get_available_memory_bytes(), read_rlimit_headroom(RLIMIT_DATA, "VmData:")), 0);
  const int64_t address_space_bytes = read_rlimit_headroom(RLIMIT_AS, "VmSize:");
#ifdef M_ARENA_MAX
  if (address_space_bytes != INT64_MAX) mallopt(M_ARENA_MAX, 1);  // Each further arena reserves 64 MiB
#endif
  const int64_t available_bytes = std::max<int64_t>(std::min(memory_bytes, address_space_bytes), 0);
  const std::optional<SpillDirectory> directory = find_spill_directory();
  std::optional<SpillFiles> spill_files;
  if (directory) spill_files.emplace(directory->path, memory_bytes / 5 * 3);

  const bool exceeds_memory = file_bytes > static_cast<uint64_t>(available_bytes);
  if (exceeds_memory) {
    print_diagnostic(std::format("the dump has {}, and {} of memory is available; this may be slow",
                                 format_bytes(file_bytes), format_bytes(available_bytes)));
  }
  ProgressBar progress_bar(file_bytes, exceeds_memory);
  source.on_progress = [&](uint64_t offset) { progress_bar.set_position(offset); };
  const MonotonicTime start_time = MonotonicClock::now();
  v1::HeapAnalysis analysis = heap::analyze_dump(
      source,
      {.workers = {choose_worker_count(std::clamp<int64_t>(available_bytes / kMinBytesPerWorker, 1, kMaxDumpWorkers))},
       .dominator_budget_bytes = choose_dominator_budget(memory_bytes, directory),
       .query = query,
       .on_phase = [&](std::string_view phase) { progress_bar.set_phase(phase); }});
  analysis.set_analysis_nanos(to_nanos(MonotonicClock::now() - start_time));
  return analysis;
}

}  // namespace jvmwatch
