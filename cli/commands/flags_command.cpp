#include "cli/commands/flags_command.h"

#include <algorithm>
#include <format>

#include "analysis/flags/flag_assignment.h"
#include "analysis/flags/flag_findings.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/attach/hotspot_attach.h"
#include "cli/attach/jvm_counters.h"
#include "cli/output/console.h"
#include "cli/output/json.h"
#include "exporters/text/flag_text.h"
#include "os/cgroup.h"
#include "os/heap_dump_target.h"

namespace jvmwatch {
namespace {

uint64_t parse_hex(std::string_view text, size_t start) { return parse_leading_number(text.substr(start), 16); }

// Sums anonymous memory outside the heap's address ranges. ZGC prints no ranges, but its heap is not anonymous memory.
std::optional<int64_t> measure_non_heap_resident_bytes(const JvmProcess& jvm, bool is_zgc) {
  std::vector<std::pair<uint64_t, uint64_t>> heap_ranges;
  const std::string layout = run_inspection(jvm, v1::INSPECTION_HEAP_LAYOUT);
  for (const std::string_view line : split(layout, '\n')) {
    const size_t first = line.find("[0x");
    if (first != line.npos) heap_ranges.emplace_back(parse_hex(line, first + 3), parse_hex(line, line.rfind("0x") + 2));
  }
  const auto mappings = try_read_file(jvm.get_proc_directory() + "/smaps");
  if (!mappings || (heap_ranges.empty() && !is_zgc)) return std::nullopt;
  int64_t total = 0;
  bool is_in_heap = false;
  for (const std::string_view line : split(*mappings, '\n')) {
    if (const size_t dash = line.find('-'); dash < line.find(' ')) {
      const uint64_t start = parse_hex(line, 0), end = parse_hex(line, dash + 1);
      is_in_heap = std::ranges::any_of(heap_ranges,
                                       [&](const auto& range) { return start < range.second && end > range.first; });
    } else if (!is_in_heap) {
      total += find_number_after(line, "Anonymous:").value_or(0) * kKiB;
    }
  }
  return total;
}

// The agent clears these flags and performs their action after its report, so the user's setting is still in effect.
void restore_flags_cleared_by_agent(FlagTable& flags, std::string_view jvm_arguments) {
  for (const std::string name : {"ExitOnOutOfMemoryError", "CrashOnOutOfMemoryError"}) {
    const size_t last = jvm_arguments.rfind(name);
    if (flags.has_flag(name) && last != jvm_arguments.npos && last > 0 && jvm_arguments[last - 1] == '+') {
      flags.set_flag(name, "true", v1::FLAG_ORIGIN_COMMAND_LINE);
    }
  }
}

std::string read_jvm_arguments(const JvmProcess& jvm) {
  const JvmCounters counters = JvmCounters::read(jvm);
  if (!counters.empty()) return std::string(counters.get_jvm_arguments());
  std::string command_line = try_read_file(jvm.get_proc_directory() + "/cmdline").value_or("");
  std::ranges::replace(command_line, '\0', ' ');
  return command_line;
}

bool is_selected(const v1::Flag& flag, const FlagsArguments& arguments) {
  if (arguments.name_filters.empty()) return arguments.show_all || flag.origin() != v1::FLAG_ORIGIN_DEFAULT;
  return std::ranges::any_of(arguments.name_filters, [&](const std::string& name) {
    return to_lowercase(flag.name()).contains(to_lowercase(trim_whitespace(name)));
  });
}

v1::FlagReport build_flag_report(const JvmProcess& jvm, const FlagsArguments& arguments) {
  const Spinner spinner("waiting for the JVM");
  const std::string listing = run_inspection(jvm, v1::INSPECTION_FLAGS);
  const std::string jvm_arguments = read_jvm_arguments(jvm);
  FlagTable flags(listing, jvm_arguments);
  flags.add_hidden_flags(run_inspection(jvm, v1::INSPECTION_CHANGED_FLAGS));
  if (jvm.has_agent_library()) restore_flags_cleared_by_agent(flags, jvm_arguments);

  HostEnvironment environment{read_cgroup_stats(jvm.get_pid())};
  if (environment.cgroup.memory_limit_bytes)
    environment.non_heap_bytes = measure_non_heap_resident_bytes(jvm, flags.is_enabled("UseZGC"));
  if (const auto dump = get_heap_dump_settings(flags, JvmCounters::read(jvm).get_jdk_version())) {
    environment.heap_dump = inspect_heap_dump_target(*dump, jvm.get_pid());
  }

  v1::FlagReport report;
  report.set_pid(jvm.get_pid());
  if (const auto limit = environment.cgroup.memory_limit_bytes) report.set_memory_limit_bytes(*limit);
  if (const auto quota = environment.cgroup.cpu_quota) report.set_cpu_quota(*quota);
  for (const auto& [name, flag] : flags.get_flags()) {
    if (is_selected(flag, arguments)) *report.add_flags() = flag;
  }
  if (report.flags().empty() && !arguments.name_filters.empty()) {
    throw_error("process {} has no flag matching {}; --all lists them", jvm.get_pid(),
                join(arguments.name_filters, " or "));
  }
  for (v1::Finding& finding : find_flag_problems(flags, environment)) *report.add_findings() = std::move(finding);
  return report;
}

// Changes nothing unless every name and value is valid. Only the JVM knows the ranges, so it may refuse a later one.
v1::FlagReport change_flags(const JvmProcess& jvm, const std::vector<std::string>& texts) {
  const FlagTable old_flags(run_inspection(jvm, v1::INSPECTION_FLAGS));
  std::vector<FlagAssignment> assignments;
  assignments.reserve(texts.size());
  for (const std::string& text : texts) {
    assignments.push_back(resolve_flag_assignment(old_flags, parse_flag_assignment(text).value()));
  }
  std::vector<std::string> changed_names;
  for (const auto& [name, value] : assignments) {
    try {
      HotSpotAttach(jvm).run_operation("setflag", {name, value});
    } catch (const std::runtime_error& error) {
      throw_error("cannot set {} to '{}'{}: {}", name, value,
                  changed_names.empty() ? "" : " after setting " + join(changed_names, ", "), error.what());
    }
    if (!std::ranges::contains(changed_names, name)) changed_names.push_back(name);
  }

  v1::FlagReport report = build_flag_report(jvm, {.name_filters = changed_names});
  auto& flags = *report.mutable_flags();
  const auto is_unchanged = [&](const v1::Flag& flag) { return !std::ranges::contains(changed_names, flag.name()); };
  flags.erase(std::remove_if(flags.begin(), flags.end(), is_unchanged), flags.end());
  for (const v1::Flag& flag : flags) {
    v1::FlagChange& change = *report.add_changes();
    change.set_name(flag.name());
    change.set_old_value(std::string(old_flags.get_value(flag.name())));
    change.set_new_value(flag.value());
  }
  return report;
}

}  // namespace

Result<> check_flag_assignment(std::string_view text) {
  return parse_flag_assignment(text).transform([](const FlagAssignment&) {});
}

void run_flags(const FlagsArguments& arguments) {
  const JvmProcess jvm = JvmProcess::find_or_throw(arguments.pid);
  const v1::FlagReport report =
      arguments.assignments.empty() ? build_flag_report(jvm, arguments) : change_flags(jvm, arguments.assignments);
  write_stdout(arguments.use_json ? to_json(report) : format_flag_report(report, detect_stdout_style()));
}

}  // namespace jvmwatch
