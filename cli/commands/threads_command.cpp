#include "cli/commands/threads_command.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "analysis/threads/thread_dump_parser.h"
#include "analysis/threads/thread_groups.h"
#include "base/error.h"
#include "base/time.h"
#include "base/units.h"
#include "cli/attach/hotspot_attach.h"
#include "cli/attach/jvm_counters.h"
#include "cli/attach/target.h"
#include "cli/commands/thread_dump_files.h"
#include "cli/output/console.h"
#include "cli/output/html.h"
#include "cli/output/json.h"
#include "cli/output/output_file.h"
#include "exporters/text/thread_text.h"
#include "os/process.h"

namespace jvmwatch {
namespace {

constexpr Duration kCpuSampleInterval = 100ms;
// The JVM finds java.util.concurrent locks by walking its whole heap inside a safepoint.
constexpr int64_t kMaxRssForLockScan = 512 * kMiB;

using ThreadsById = std::map<pid_t, v1::DumpedThread>;

ThreadsById read_cpu_times(const JvmProcess& jvm) {
  ThreadsById threads;
  for (const pid_t id : list_task_ids(jvm.get_proc_directory() + "/task")) {
    const std::string directory = std::format("{}/task/{}", jvm.get_proc_directory(), id);
    const auto task = read_task_status(directory);
    if (!task) continue;
    // schedstat, if the kernel provides it, has nanosecond resolution; stat has 10 ms ticks.
    const Duration schedstat_time =
        from_nanos(find_number_after(try_read_file(directory + "/schedstat").value_or(""), "").value_or(0));
    threads[id].set_name(task->name);
    threads[id].set_cpu_nanos(to_nanos(std::max(schedstat_time, task->cpu_time)));
  }
  return threads;
}

std::optional<pid_t> find_namespace_thread_id(const JvmProcess& jvm, pid_t id) {
  try {
    return jvm.get_namespace_pid() == jvm.get_pid() ? id : read_namespace_pid(id);
  } catch (const std::runtime_error&) {
    return std::nullopt;  // The thread has exited
  }
}

// Reads only /proc, so it works while the JVM is paused. Keys are thread ids in the JVM's PID namespace.
ThreadsById measure_cpu_usage(const JvmProcess& jvm) {
  const auto start_time = MonotonicClock::now();
  ThreadsById before = read_cpu_times(jvm), cpu_usage;
  std::this_thread::sleep_until(start_time + kCpuSampleInterval);
  const Seconds elapsed = MonotonicClock::now() - start_time;
  for (auto& [id, thread] : read_cpu_times(jvm)) {
    const auto namespace_id = find_namespace_thread_id(jvm, id);
    if (!namespace_id) continue;
    thread.set_os_id(*namespace_id);
    thread.set_cpu_load(std::clamp(from_nanos(thread.cpu_nanos() - before[id].cpu_nanos()) / elapsed, 0.0, 1.0));
    cpu_usage[*namespace_id] = std::move(thread);
  }
  return cpu_usage;
}

bool is_waiting_for_concurrent_lock(const ParsedThread& thread) {
  return thread.thread.has_awaits() && !thread.is_waiting_for_monitor;
}

// The JDK starts an unblocker or unparker thread with the first virtual thread.
bool indicates_virtual_threads(const ParsedThread& thread) {
  return thread.is_virtual_thread_carrier || thread.thread.name().starts_with("VirtualThread-un");
}

void include_virtual_threads(const JvmProcess& jvm, v1::ThreadDump& dump) {
  constexpr int kFirstVirtualThreadJdk = 19;
  if (const int version = JvmCounters(jvm.read_counters()).get_jdk_version();
      version != 0 && version < kFirstVirtualThreadJdk) {
    return dump.add_notes(std::format("JDK {} has no virtual threads.", version));
  }
  const ParsedDump all_threads = dump_all_threads(jvm);
  add_virtual_threads(all_threads, dump);
  const auto lacks_state = [](const v1::StackGroup& group) {
    return group.threads(0).virtual_thread() && group.state() == v1::THREAD_STATE_UNKNOWN;
  };
  const auto lacks_owner = [](const v1::ContendedLock& lock) {
    return !lock.has_owner() && !lock.lock().address().starts_with("0x");
  };
  if (std::ranges::any_of(dump.groups(), lacks_state) || std::ranges::any_of(dump.contended_locks(), lacks_owner)) {
    dump.set_incomplete(true);
    dump.add_notes("This JDK does not name the owners of some locks that virtual threads may wait for.");
  }
}

v1::ThreadDump dump_threads(const JvmProcess& jvm, const ThreadsArguments& arguments, const ThreadsById& cpu_usage) {
  const bool always_find_locks = arguments.find_lock_owners;
  const Spinner spinner("waiting for the JVM");
  ParsedDump parsed;
  if (!always_find_locks) parsed = parse_thread_dump(run_inspection(jvm, v1::INSPECTION_THREADS));
  const bool has_unknown_owners = std::ranges::any_of(parsed.threads, is_waiting_for_concurrent_lock);
  const bool is_scan_cheap = jvm.read_status().value_or(TaskStatus()).resident_bytes < kMaxRssForLockScan;
  if (always_find_locks || (has_unknown_owners && is_scan_cheap)) {
    parsed = parse_thread_dump(run_inspection(jvm, v1::INSPECTION_THREADS_AND_LOCKS));
  }
  for (ParsedThread& parsed_thread : parsed.threads) {
    const auto found = cpu_usage.find(parsed_thread.thread.os_id());
    if (found == cpu_usage.end()) continue;
    parsed_thread.thread.set_cpu_nanos(found->second.cpu_nanos());
    parsed_thread.thread.set_cpu_load(found->second.cpu_load());
  }

  v1::ThreadDump dump = group_threads(parsed);
  if (has_unknown_owners && !is_scan_cheap) {
    dump.add_notes(
        "Owners of java.util.concurrent locks are known only in deadlocks. --locks finds the rest, but pauses the "
        "application while the JVM walks its heap.");
  }
  if (arguments.includes_virtual_threads) {
    include_virtual_threads(jvm, dump);
  } else if (std::ranges::any_of(parsed.threads, indicates_virtual_threads)) {
    dump.add_notes(
        "A virtual thread shows only while a carrier runs it, and on JDK 21 without its frames; --virtual lists all.");
  }
  return dump;
}

v1::ThreadDump build_dump_from_cpu_usage(const ThreadsById& cpu_usage) {
  ParsedDump parsed;
  for (const auto& [id, thread] : cpu_usage) parsed.threads.push_back({thread});
  v1::ThreadDump dump = group_threads(parsed);
  dump.add_notes(
      "These are the kernel's CPU times, without stacks. Busy GC threads mean a long collection; one busy "
      "application thread is delaying a safepoint.");
  return dump;
}

}  // namespace

void run_threads(const ThreadsArguments& arguments) {
  check_output_paths({arguments.html_path}, arguments.targets);
  const auto print_dump = [&](const v1::ThreadDump& dump) {
    write_html(arguments.html_path, dump);
    write_stdout(arguments.use_json ? to_json(dump)
                                    : format_thread_dump(dump, arguments.show_all, detect_stdout_style()));
    flush_stdout();
  };
  const std::optional<pid_t> pid =
      arguments.targets.size() == 1 ? parse_target_pid(arguments.targets[0]) : std::nullopt;
  if (!pid) return print_dump(analyze_thread_dump_files(arguments.targets));

  const JvmProcess jvm = JvmProcess::find_or_throw(*pid);
  const auto print_process_dump = [&](v1::ThreadDump dump) {
    dump.set_pid(jvm.get_pid());
    print_dump(dump);
  };
  const ThreadsById cpu_usage = measure_cpu_usage(jvm);
  try {
    print_process_dump(dump_threads(jvm, arguments, cpu_usage));
  } catch (const JvmTimeoutError&) {
    print_process_dump(build_dump_from_cpu_usage(cpu_usage));
    throw;
  }
}

}  // namespace jvmwatch
