#include "cli/commands/stat_command.h"

#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "cli/attach/jvm_counters.h"
#include "cli/output/console.h"
#include "cli/output/json.h"
#include "exporters/text/stat_text.h"

namespace jvmwatch {
namespace {

constexpr int kRowsPerScreen = 20;

// Returns nullopt if the JVM has exited.
std::optional<v1::JvmStatistics> read_statistics(const JvmProcess& jvm, bool had_counters) {
  try {
    const JvmCounters counters = JvmCounters::read(jvm);
    if (!counters.empty()) return jvm.read_status() ? std::optional(counters.get_statistics()) : std::nullopt;
  } catch (const std::exception&) {
    if (jvm.read_status()) throw;
  }
  // A JVM removes its counters file shortly before it exits, so wait up to 2 s for the exit.
  for (int i = 0; had_counters && i < 100 && jvm.read_status(); ++i) {
    std::this_thread::sleep_for(20ms);
  }
  if (!jvm.read_status()) return std::nullopt;
  if (jvm.has_agent_library()) {
    throw_error("process {0} has no counters (-XX:-UsePerfData); try: jvmwatch gc {0}", jvm.get_pid());
  }
  throw_error(
      "process {0} shares no counters (-XX:+PerfDisableSharedMem or -XX:-UsePerfData); try: jvmwatch attach {0}",
      jvm.get_pid());
}

}  // namespace

Result<Duration> parse_interval(std::string_view text) {
  const std::string interval = to_lowercase(trim_whitespace(text));
  double number = 0;
  const std::string_view unit =
      trim_whitespace(std::from_chars(interval.data(), interval.data() + interval.size(), number).ptr);
  constexpr std::pair<std::string_view, Duration> kUnits[] = {{"", 1ms},   {"ms", 1ms},   {"s", 1s},
                                                              {"m", 1min}, {"min", 1min}, {"h", 1h}};
  for (const auto& [name, unit_duration] : kUnits) {
    const auto duration = number * unit_duration;
    // Compares counts: chrono's >= and <= are true for NaN.
    if (unit == name && duration.count() >= to_nanos(1ms) && duration.count() <= to_nanos(24h)) {
      return std::chrono::duration_cast<Duration>(duration);
    }
  }
  return make_error("'{}' is not an interval from 1ms to 24h, such as 250ms or 5s", text);
}

void run_stat(const StatArguments& arguments) {
  const JvmProcess jvm = JvmProcess::find_or_throw(arguments.pid);
  const bool is_repeating = !arguments.interval.empty();
  const Duration interval = is_repeating ? parse_interval(arguments.interval).value() : 0ns;
  const Style style = detect_stdout_style();
  auto next_row_time = MonotonicClock::now();
  for (int64_t row = 0;; ++row) {
    const auto statistics = read_statistics(jvm, row > 0);
    if (!statistics && row == 0) throw_error("process {} has exited", jvm.get_pid());
    if (!statistics) return print_diagnostic(std::format("process {} has exited", jvm.get_pid()));
    if (arguments.use_json) {
      write_stdout(to_json(*statistics, is_repeating ? JsonLayout::kOneLine : JsonLayout::kIndented));
    } else {
      if (row == 0 || (style.use_color && row % kRowsPerScreen == 0))
        write_stdout(format_stat_header(arguments.view, style));
      write_stdout(format_stat_row(*statistics, arguments.view));
    }
    flush_stdout();
    if (!is_repeating || row + 1 == arguments.max_rows) return;
    next_row_time = std::max(next_row_time + interval, MonotonicClock::now());
    std::this_thread::sleep_until(next_row_time);
  }
}

}  // namespace jvmwatch
