#include "cli/commands/ps_command.h"

#include <algorithm>

#include "base/time.h"
#include "cli/attach/jvm_counters.h"
#include "cli/output/console.h"
#include "cli/output/json.h"
#include "exporters/text/jvm_list_text.h"
#include "os/file.h"

namespace jvmwatch {
namespace {

void add_counters(const JvmCounters& counters, v1::JvmSummary& summary) {
  summary.set_main(counters.get_main());
  summary.set_java_version(counters.get_java_version());
  summary.set_collector(counters.get_collector());
  if (const auto used = counters.get_heap_used_bytes()) summary.set_heap_used_bytes(*used);
  if (const auto max_bytes = counters.get_heap_max_bytes()) summary.set_heap_max_bytes(*max_bytes);
  if (const auto uptime = counters.get_uptime()) summary.set_uptime_nanos(to_nanos(*uptime));
  if (const auto pause_time = counters.get_total_pause_time(); pause_time && summary.uptime_nanos() > 0) {
    summary.set_gc_load(std::min(1.0, to_seconds(*pause_time) / to_seconds(from_nanos(summary.uptime_nanos()))));
  }
}

}  // namespace

void run_ps(const PsArguments& arguments) {
  v1::JvmList list;
  bool has_inaccessible_jvms = false;
  for (const pid_t pid : list_task_ids("/proc")) {
    const std::string directory = "/proc/" + std::to_string(pid);
    const auto status = read_task_status(directory);
    if (!status) continue;
    const auto jvm = JvmProcess::find(pid, *status);
    const bool is_inaccessible =
        !jvm && status->name == "java" && status->thread_count > 1 && !try_read_file(directory + "/maps");
    if (!jvm && !is_inaccessible) continue;
    const auto uid = find_number_after(try_read_file(directory + "/status").value_or(""), "Uid:");
    if (!uid) continue;

    v1::JvmSummary& summary = *list.add_jvms();
    summary.set_pid(pid);
    summary.set_uid(*uid);
    summary.set_resident_bytes(status->resident_bytes);
    const Duration time_since_boot = PosixClock<CLOCK_BOOTTIME>::now().time_since_epoch();
    summary.set_uptime_nanos(to_nanos(std::max(0ns, time_since_boot - status->start_since_boot)));
    has_inaccessible_jvms |= is_inaccessible;
    if (is_inaccessible) continue;
    if (jvm->get_namespace_pid() != pid) summary.set_container_pid(jvm->get_namespace_pid());
    summary.set_agent(jvm->has_agent_library());
    // No fallback to the agent: a JVM in a long pause must not block the listing.
    add_counters(JvmCounters(jvm->read_counters()), summary);
    if (summary.main().empty()) summary.set_main(jvm->read_main_from_command_line());
  }
  if (arguments.quiet) {
    for (const v1::JvmSummary& jvm : list.jvms()) write_stdout(std::to_string(jvm.pid()) + '\n');
    return;
  }
  write_stdout(arguments.use_json ? to_json(list) : format_jvm_list(list, detect_stdout_style()));
  flush_stdout();
  if (has_inaccessible_jvms) print_diagnostic("run as root to see other users' JVMs in full");
  if (list.jvms().empty())
    print_diagnostic("no JVM is running here; inside a container, only its own processes are visible");
}

}  // namespace jvmwatch
