#include "analysis/threads/dump_series.h"

#include <algorithm>
#include <format>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "analysis/threads/stuck_threads.h"
#include "analysis/threads/thread_groups.h"
#include "base/units.h"

namespace jvmwatch {
namespace {

// Containers give their JVMs the same few pids.
constexpr int32_t kMaxContainerPid = 99;

// The dumps of one process, oldest first.
using DumpSeries = std::vector<ParsedDump>;

// The object's identity hash is constant in a process.
std::string_view find_finalizer_lock(const ParsedDump& dump) {
  const auto thread = std::ranges::find(dump.threads, "Finalizer", [](const auto& t) { return t.thread.name(); });
  return dump.is_from_dump_to_file && thread != dump.threads.end() ? std::string_view(thread->released_address) : "";
}

// For dumps with equal process keys.
bool can_follow(const ParsedDump& earlier, const ParsedDump& later) {
  const auto is_conflict = [](std::string_view a, std::string_view b) { return !a.empty() && !b.empty() && a != b; };
  if (earlier.pid != 0 && later.pid != 0 && earlier.pid != later.pid) return false;
  if (earlier.uptime && later.uptime && *later.uptime < *earlier.uptime) return false;
  return !is_conflict(earlier.container, later.container) &&
         !is_conflict(find_finalizer_lock(earlier), find_finalizer_lock(later));
}

// Two dumps of JDK 8 in the same second count as one: they would show every thread as stuck.
bool is_same_instant(const ParsedDump& earlier, const ParsedDump& later) {
  return get_dump_interval(earlier, later) == Duration() ||
         (earlier.source.path() == later.source.path() && earlier.source.line() == later.source.line());
}

std::string format_source(const v1::DumpSource& source) { return std::format("{}:{}", source.path(), source.line()); }

void add_limitations(const DumpSeries& series, v1::ThreadDump& result) {
  const ParsedDump& dump = series.back();
  const auto add_gap = [&](const std::string& note) {
    result.set_incomplete(true);
    result.add_notes(note);
  };
  const bool has_states =
      std::ranges::any_of(dump.threads, [](const auto& thread) { return thread.state != v1::THREAD_STATE_UNKNOWN; });
  const bool has_unknown_owners = !std::ranges::all_of(result.contended_locks(), &v1::ContendedLock::has_owner);
  if (dump.is_truncated) add_gap("The dump is truncated or an excerpt, so threads and frames may be missing.");
  if (dump.damaged_thread_count > 0) {
    add_gap(std::format("Other output has broken up the first line of {}, which are omitted.",
                        format_count(dump.damaged_thread_count, "thread")));
  }
  if (!has_states) {
    add_gap("This JDK writes no states and no locks in this format; jstack shows them for platform threads.");
  } else if (has_unknown_owners && dump.is_from_dump_to_file) {
    add_gap("The dump does not name the owner of every lock; jstack -l does so for platform threads.");
  } else if (has_unknown_owners) {
    result.add_notes("The dump does not name the owner of every lock. For java.util.concurrent locks, use jstack -l.");
  }
  if (dump.is_from_dump_to_file && series.size() == 1 && !result.deadlocks().empty()) {
    result.add_notes("Thread.dump_to_file reads one thread at a time, so a second dump must confirm a deadlock.");
  }
  if (series.size() == 1) return;
  if (!result.has_compared_nanos()) result.add_notes("The dumps have no times, so they are in the order given.");
  if (dump.is_from_dump_to_file && dump.pid <= kMaxContainerPid) {
    result.add_notes(
        std::format("These dumps are compared because they have the same pid, {}. That is wrong if they "
                    "come from different containers.",
                    dump.pid));
  }
  if (!result.stuck().empty() &&
      std::ranges::none_of(dump.threads, [](const auto& t) { return t.thread.has_cpu_nanos(); })) {
    result.add_notes(
        "The dumps have no CPU times, so a thread that repeats a call looks like one that is stuck in it.");
  }
}

v1::ThreadDump analyze_series(DumpSeries& series) {
  if (series.size() > 1) set_cpu_loads(series[series.size() - 2], series.back());
  v1::ThreadDump result = group_threads(series.back());
  for (const ParsedDump& dump : series) {
    *result.add_sources() = dump.source;
    if (dump.pid != 0) result.set_pid(dump.pid);
  }
  if (series.size() > 1) {
    add_stuck_threads(series, result);
    if (const auto span = get_dump_interval(series.front(), series.back())) result.set_compared_nanos(to_nanos(*span));
  }
  add_limitations(series, result);
  return result;
}

// A truncated dump may lack the thread that identifies its process. Returns the note for those that it removes.
std::optional<std::string> remove_truncated_dumps(std::vector<ParsedDump>& dumps) {
  const auto first = std::ranges::find_if(dumps, &ParsedDump::is_truncated);
  if (first == dumps.end() || std::ranges::all_of(dumps, &ParsedDump::is_truncated)) return std::nullopt;
  const std::string source = format_source(first->source);
  const size_t count = std::erase_if(dumps, [](const ParsedDump& dump) { return dump.is_truncated; });
  return std::format("Skipped {}, starting at {}.", format_count(count, "truncated dump"), source);
}

}  // namespace

v1::ThreadDump analyze_thread_dumps(std::vector<ParsedDump> dumps) {
  const std::optional<std::string> truncation_note = remove_truncated_dumps(dumps);
  std::ranges::stable_sort(dumps, {}, [](const ParsedDump& dump) { return std::tuple(dump.time, dump.uptime); });

  std::vector<DumpSeries> processes;
  std::map<std::string, std::vector<size_t>> indexes_by_key;
  size_t repeated_count = 0;
  for (ParsedDump& dump : dumps) {
    std::vector<size_t>& indexes = indexes_by_key[dump.process_key];
    const auto found = std::ranges::find_if(indexes, [&](size_t i) { return can_follow(processes[i].back(), dump); });
    if (found == indexes.end()) {
      indexes.push_back(processes.size());
      processes.emplace_back().push_back(std::move(dump));
    } else if (is_same_instant(processes[*found].back(), dump)) {
      ++repeated_count;
    } else {
      processes[*found].push_back(std::move(dump));
    }
  }
  std::ranges::stable_sort(processes, {}, [](const DumpSeries& series) { return series.back().time; });

  v1::ThreadDump result = analyze_series(processes.back());
  for (DumpSeries& series : processes | std::views::reverse | std::views::drop(1)) {
    *result.add_other_processes() = analyze_series(series);
  }
  if (truncation_note) result.add_notes(*truncation_note);
  if (repeated_count > 0) {
    result.add_notes(std::format("Skipped {} with the same time as another; take dumps several seconds apart.",
                                 format_count(repeated_count, "dump")));
  }
  if (processes.size() > 1) {
    result.add_notes(
        std::format("The dumps form {} sets. Dumps of different processes are not compared, nor those of "
                    "Thread.dump_to_file with those of jstack.",
                    format_count(processes.size())));
  }
  return result;
}

}  // namespace jvmwatch
