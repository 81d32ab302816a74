#include "exporters/text/gc_text.h"

#include <format>

#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "exporters/text/finding_text.h"
#include "exporters/text/gc_log_text.h"
#include "exporters/text/history_text.h"
#include "exporters/text/table.h"
#include "proto/enum_names.h"

namespace jvmwatch {
namespace {

std::string format_nanos(int64_t nanos) { return format_duration(from_nanos(nanos)); }

std::string format_live_set(const v1::GcReport& report) {
  const v1::LiveSetTrend& live = report.live_set();
  if (live.measurements() == 0) return "unknown";
  std::string text = (live.upper_bound() ? "at most " : "") + format_bytes(live.last_bytes());
  if (live.measurements() == 1) return text;
  text += std::format(", from {} in {}", format_bytes(live.first_bytes()),
                      format_count(live.measurements(), "measurement"));
  if (!live.has_bytes_per_second()) return text;
  const bool is_per_day = from_nanos(report.end_uptime_nanos() - report.start_uptime_nanos()) >= 48h;
  return std::format("{}; trend {}{}/{}", text, live.bytes_per_second() < 0 ? "" : "+",
                     format_bytes(to_seconds(is_per_day ? 24h : 1min) * live.bytes_per_second()),
                     is_per_day ? "day" : "min");
}

std::string format_summary(const v1::GcReport& report) {
  std::string text;
  const auto add_line = [&](bool is_known, const char* label, const std::string& value) {
    if (is_known) text += format_paragraph(std::format("  {:<15}", label), value);
  };
  add_line(report.end_unix_nanos() > 0, "Period", format_period(report));
  add_line(report.has_history(), "Downsampled", format_downsampling(report));
  add_line(
      report.has_throughput(), "Throughput",
      std::format("{:.2f}% (paused for {})", 100 * report.throughput(), format_nanos(report.pauses().total_nanos())));
  add_line(
      report.concurrent_cycles() > 0, "Concurrent",
      std::format("{}{}, while the application ran", format_count(report.concurrent_cycles(), "cycle"),
                  report.concurrent_nanos() > 0 ? ", " + format_nanos(report.concurrent_nanos()) + " in total" : ""));
  add_line(report.has_allocation_bytes_per_second(), "Allocation",
           format_bytes(report.allocation_bytes_per_second()) + "/s");
  add_line(report.has_promotion_bytes_per_second(), "Promotion",
           format_bytes(report.promotion_bytes_per_second()) + "/s");
  add_line(true, "Live set", format_live_set(report));
  std::string ages;
  for (int age = 1; const int64_t bytes : report.survivor_bytes_by_age()) {
    ages += std::format("{}{}: {}", ages.empty() ? "" : ", ", age++, format_bytes(bytes));
  }
  add_line(!ages.empty(), "Survivor ages", ages);
  add_line(report.has_mean_tenuring_threshold(), "Tenuring",
           std::format("after {:.1f} collections on average", report.mean_tenuring_threshold()));
  add_line(report.has_cpu_times(), "Pause CPU", format_cpu_times(report.cpu_times()));
  add_line(report.has_safepoints(), "Safepoints", format_safepoints(report.safepoints()));
  add_line(report.safepoints().has_time_to_safepoint(), "To safepoint",
           format_total_and_maximum(report.safepoints().time_to_safepoint()));
  add_line(report.has_allocation_stalls(), "Stalls",
           format_count(report.allocation_stalls().count(), "allocation") + ", " +
               format_total_and_maximum(report.allocation_stalls()));
  add_line(report.dropped_events() > 0, "Dropped",
           format_count(report.dropped_events(), "event") + ", so counts may be low");
  return text;
}

std::string format_pause_table(const v1::GcReport& report, Style style) {
  Table table({"PAUSES", ">COUNT", ">TOTAL", ">P50", ">P90", ">P99", ">MAX"});
  const auto add_row = [&](const std::string& name, const v1::PauseStatistics& row) {
    const auto format_percentile = [&](int64_t nanos) {
      return row.downsampled_count() < row.count() ? format_nanos(nanos) : kUnknownCell;
    };
    table.add_row({name, format_count(row.count()), format_nanos(row.total_nanos()), format_percentile(row.p50_nanos()),
                   format_percentile(row.p90_nanos()), format_percentile(row.p99_nanos()),
                   format_nanos(row.max_nanos())});
  };
  add_row("all", report.pauses());
  for (const v1::PauseStatistics& kind : report.by_kind()) {
    add_row(format_enum(kind.kind()), kind);
    for (const v1::PauseStatistics& cause : report.by_cause()) {
      if (cause.kind() != kind.kind() || (cause.cause().empty() && cause.count() == kind.count())) continue;
      add_row("  " + (cause.cause().empty() ? "no cause given" : cause.cause()), cause);
    }
  }
  return table.format(style) + format_usage_history(report.history(), style);
}

std::string format_recording_heading(const v1::GcReport& report, Style style) {
  const v1::Run& run = report.run();
  return style.format_bold(std::format("{} (process {})", escape_control_characters(run.main()), run.pid())) +
         std::format(": {} collector, heap of up to {}, {} recorded\n", format_enum(run.collector()),
                     format_bytes(run.max_heap_bytes()),
                     format_nanos(report.end_uptime_nanos() - report.start_uptime_nanos()));
}

}  // namespace

std::string format_gc_report(const v1::GcReport& report, Style style) {
  std::string text = report.has_log() ? format_log_heading(report, style) : format_recording_heading(report, style);
  text += format_summary(report) + '\n';
  if (report.log().pauses_unknown()) {
    text += "The pauses are unknown.\n";
  } else if (report.pauses().count() == 0) {
    text += report.has_log() ? "No collection in the log.\n" : "No collection yet.\n";
  } else {
    text += format_pause_table(report, style);
  }
  text += format_log_details(report, style);
  if (!report.advice().empty()) return text + format_findings(report.advice(), style);
  return report.pauses().count() == 0 ? text : text + '\n' + style.format_success("No tuning needed.") + '\n';
}

}  // namespace jvmwatch
