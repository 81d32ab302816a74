#include "exporters/text/thread_text.h"

#include <algorithm>
#include <climits>
#include <format>
#include <map>

#include "analysis/jvm/java_names.h"
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "exporters/text/table.h"
#include "proto/enum_names.h"

namespace jvmwatch {
namespace {

std::string quote_name(const std::string& name) { return '"' + escape_control_characters(name) + '"'; }

// Most virtual threads have no name.
std::string format_thread_name(const v1::DumpedThread& thread) {
  return thread.name().empty() && thread.java_id() != 0 ? std::format("#{}", thread.java_id())
                                                        : quote_name(thread.name());
}

std::string format_thread_count(const v1::StackGroup& group) {
  return format_count(group.threads_size(), group.threads(0).virtual_thread() ? "virtual thread" : "thread");
}

const char* describe_stuck_reason(v1::StuckReason reason) {
  switch (reason) {
    case v1::STUCK_REASON_DEADLOCK:
      return "deadlocked";
    case v1::STUCK_REASON_LOCK:
      return "waiting for a lock";
    case v1::STUCK_REASON_BUSY:
      return "running the same method";
    case v1::STUCK_REASON_IO:
      return "in the same blocking call";
    case v1::STUCK_REASON_WAITING:
      return "in the same wait";
    default:
      return "with the same stack";
  }
}

std::string format_lock(const v1::Lock& lock) {
  return escape_control_characters(std::format("{} <{}>", lock.class_name(), lock.address()));
}

std::string format_state(v1::ThreadState state) {
  return std::string(std::string_view(ThreadState_Name(state)).substr(sizeof "THREAD_STATE"));
}

class ThreadDumpWriter {
 public:
  ThreadDumpWriter(bool show_all, Style style)
      : max_frames_(show_all ? INT_MAX : 24), max_threads_(show_all ? INT_MAX : 5), style_(style) {}

  std::string write(const v1::ThreadDump& dump) {
    write_process(dump);
    for (const v1::ThreadDump& other : dump.other_processes()) {
      text_ += '\n' + std::string(kRuleWidth, '-') + '\n';
      write_process(other);
    }
    return text_.substr(text_.starts_with('\n') ? 1 : 0);
  }

 private:
  static constexpr size_t kRuleWidth = 100;

  void write_process(const v1::ThreadDump& dump) {
    write_sources(dump);
    for (const v1::Deadlock& deadlock : dump.deadlocks()) write_deadlock(deadlock);
    for (const v1::StuckGroup& stuck : dump.stuck()) write_stuck_group(stuck, dump.sources_size());
    write_totals(dump);
    for (const v1::ContendedLock& lock : dump.contended_locks()) write_lock(lock);
    for (const v1::StackGroup& group : dump.groups()) write_group(group);
    if (!dump.vm_threads().empty()) {
      const char* noun = dump.groups().empty() ? "thread" : "VM thread";
      text_ += '\n' + style_.format_bold(format_count(dump.vm_threads_size(), noun)) + '\n';
      write_threads(dump.vm_threads());
    }
    for (const std::string& note : dump.notes()) text_ += '\n' + format_paragraph("note: ", note);
  }

  void write_sources(const v1::ThreadDump& dump) {
    if (dump.sources().empty()) return;
    const v1::DumpSource& last = *dump.sources().rbegin();
    std::string line = format_count(dump.sources_size(), "dump");
    if (dump.pid() != 0) line += std::format(" of process {}", dump.pid());
    if (dump.has_compared_nanos()) line += " over " + format_duration(from_nanos(dump.compared_nanos()));
    line += std::format("{} {}:{}", dump.sources_size() > 1 ? ", the last in" : " in", last.path(), last.line());
    if (!last.time().empty()) line += " at " + last.time();
    text_ += '\n' + escape_control_characters(line) + '\n';
  }

  void write_stuck_group(const v1::StuckGroup& stuck, int dump_count) {
    const std::string heading = std::format("{}: {} {}", stuck.confirmed() ? "Stuck" : "Possibly stuck",
                                            format_thread_count(stuck.group()), describe_stuck_reason(stuck.reason()));
    text_ += std::format(
        "\n{}, in {} {} dumps{}\n", stuck.confirmed() ? style_.format_error(heading) : style_.format_warning(heading),
        stuck.dump_count() == dump_count ? "all" : "the last", stuck.dump_count(),
        stuck.has_duration_nanos() ? " (" + format_duration(from_nanos(stuck.duration_nanos())) + ')' : "");
    write_threads(stuck.group().threads());
    if (stuck.reason() != v1::STUCK_REASON_DEADLOCK) write_stack(stuck.group());
  }

  void write_deadlock(const v1::Deadlock& deadlock) {
    text_ += '\n' + style_.format_error("Deadlock of " + format_count(deadlock.members_size(), "thread")) + '\n';
    for (int i = 0; i < deadlock.members_size(); ++i) {
      const v1::DumpedThread& thread = deadlock.members(i).threads(0);
      text_ += std::format("  {} waits for {}, held by {}\n", style_.format_bold(format_thread_name(thread)),
                           format_lock(thread.awaits()),
                           format_thread_name(deadlock.members((i + 1) % deadlock.members_size()).threads(0)));
      write_stack(deadlock.members(i));
    }
  }

  void write_totals(const v1::ThreadDump& dump) {
    if (dump.groups().empty()) return;
    std::map<v1::ThreadState, int> states;
    int total = 0, virtual_count = 0;
    for (const v1::StackGroup& group : dump.groups()) {
      states[group.state()] += group.threads_size();
      total += group.threads_size();
      if (group.threads(0).virtual_thread()) virtual_count += group.threads_size();
    }
    std::vector<std::string> parts;
    parts.reserve(states.size());
    for (const auto& [state, count] : states) parts.push_back(format_count(count) + ' ' + format_state(state));
    text_ += std::format("\n{}{}: {}.", style_.format_bold(format_count(total, "Java thread")),
                         virtual_count > 0 ? " (" + format_count(virtual_count) + " virtual)" : "", join(parts, ", "));
    if (dump.deadlocks().empty() && !dump.incomplete()) text_ += style_.format_success(" No deadlock found.");
    if (dump.sources_size() > 1 && dump.stuck().empty()) text_ += style_.format_success(" No stuck thread found.");
    text_ += '\n';
  }

  void write_lock(const v1::ContendedLock& lock) {
    text_ +=
        std::format("\n{} {}\n", style_.format_warning(format_count(lock.waiters_size(), "thread") + " waiting for"),
                    format_lock(lock.lock()));
    if (lock.has_owner()) {
      const auto& frames = lock.owner().frames();
      const auto application_frame = std::ranges::find_if_not(frames, is_jdk_class);
      const std::string location =
          frames.empty()
              ? ""
              : " at " + escape_control_characters(application_frame == frames.end() ? frames[0] : *application_frame);
      text_ += std::format("  held by  {}, {}{}\n", format_thread_name(lock.owner().threads(0)),
                           format_state(lock.owner().state()), location);
    }
    std::string names;
    for (int i = 0; i < std::min(lock.waiters_size(), max_threads_); ++i) {
      names += (i == 0 ? "" : ", ") + quote_name(lock.waiters(i));
    }
    text_ += format_paragraph("  waiting  ", names + (lock.waiters_size() > max_threads_ ? ", ..." : ""));
  }

  void write_group(const v1::StackGroup& group) {
    std::string heading = format_thread_count(group);
    if (group.state() != v1::THREAD_STATE_UNKNOWN) heading += ' ' + format_state(group.state());
    if (group.cpu_load() >= 0.005) heading += std::format(", {:.0f}% of a CPU", 100 * group.cpu_load());
    text_ += '\n' + style_.format_bold(heading + (group.frames().empty() ? ", no Java frames" : "")) + '\n';
    write_threads(group.threads());
    write_stack(group);
  }

  void write_threads(const google::protobuf::RepeatedPtrField<v1::DumpedThread>& threads) {
    for (int i = 0; i < std::min(threads.size(), max_threads_); ++i) {
      const v1::DumpedThread& thread = threads[i];
      std::string details = thread.os_id() != 0 ? std::format("nid={}", thread.os_id()) : "";
      if (details.empty() && !thread.name().empty()) details = std::format("#{}", thread.java_id());
      if (thread.has_cpu_load()) details += std::format(", cpu {:.0f}% now", 100 * thread.cpu_load());
      if (thread.has_cpu_nanos())
        details += std::format(", {:.2f} s total", to_seconds(from_nanos(thread.cpu_nanos())));
      text_ +=
          std::format("  {}{}\n", format_thread_name(thread), details.empty() ? "" : "  " + style_.format_dim(details));
    }
    write_omitted(threads.size() - max_threads_, "  ", "more thread");
  }

  // Locks differ between a group's threads, so addresses are shown only for a group of one.
  void write_stack(const v1::StackGroup& group) {
    const v1::DumpedThread& thread = group.threads(0);
    const auto write_lock_line = [&](const char* verb, const v1::Lock& lock) {
      const std::string description =
          group.threads_size() == 1 ? format_lock(lock) : "a " + escape_control_characters(lock.class_name());
      text_ += std::format("      - {} {}\n", verb, description);
    };
    for (int i = 0; i < std::min(group.frames_size(), max_frames_); ++i) {
      const std::string frame = "    at " + escape_control_characters(group.frames(i));
      text_ += (is_jdk_class(group.frames(i)) ? style_.format_dim(frame) : frame) + '\n';
      if (thread.has_awaits() && thread.awaits().frame() == i) write_lock_line("waits for", thread.awaits());
      for (const v1::Lock& lock : thread.holds()) {
        if (lock.has_frame() && lock.frame() == i) write_lock_line("holds", lock);
      }
    }
    write_omitted(group.frames_size() - max_frames_, "    ", "more frame");
    for (const v1::Lock& lock : thread.holds()) {
      if (!lock.has_frame() && group.threads_size() == 1) write_lock_line("holds", lock);
    }
  }

  void write_omitted(int count, const char* indent, const char* noun) {
    if (count > 0)
      text_ += style_.format_dim(std::format("{}... {} (--all)", indent, format_count(count, noun))) + '\n';
  }

  int max_frames_, max_threads_;
  Style style_;
  std::string text_;
};

}  // namespace

std::string format_thread_dump(const v1::ThreadDump& dump, bool show_all, Style style) {
  return ThreadDumpWriter(show_all, style).write(dump);
}

}  // namespace jvmwatch
