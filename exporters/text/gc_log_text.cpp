#include "exporters/text/gc_log_text.h"

#include <algorithm>
#include <chrono>
#include <format>
#include <ranges>
#include <vector>

#include "base/text.h"
#include "base/time.h"
#include "base/time_range.h"
#include "base/units.h"
#include "exporters/text/table.h"
#include "proto/enum_names.h"

namespace jvmwatch {
namespace {

std::string format_logged_time(int64_t nanos) { return format_duration(from_nanos(nanos)); }

std::string format_phase_table(const v1::GcReport& report, Style style) {
  constexpr int kMaxRows = 12;
  Table table({"PHASES", ">COUNT", ">TOTAL", ">MEAN", ">MAX"});
  // The phases of pauses come first: the concurrent ones are longer, but matter less.
  for (const bool is_concurrent : {false, true}) {
    const auto is_selected = [&](const v1::PhaseStatistics& phase) { return phase.concurrent() == is_concurrent; };
    for (const auto& phase : report.phases() | std::views::filter(is_selected) | std::views::take(kMaxRows)) {
      table.add_row({phase.name(), format_count(phase.count()), format_logged_time(phase.total_nanos()),
                     format_logged_time(phase.total_nanos() / phase.count()), format_logged_time(phase.max_nanos())});
    }
  }
  return table.empty() ? "" : '\n' + table.format(style);
}

std::string format_run_table(const v1::GcLogSummary& log, Style style) {
  constexpr int kMaxRows = 20;
  if (log.runs_size() < 2) return "";
  Table table({">RUN", "STARTED", "COLLECTOR", ">UPTIME", ">PAUSES", "ANALYZED"});
  for (int index = std::max(0, log.runs_size() - kMaxRows); index < log.runs_size(); ++index) {
    const v1::LoggedRun& logged = log.runs(index);
    const auto start_time =
        std::chrono::floor<std::chrono::seconds>(from_nanos<UnixTime>(logged.run().start_unix_nanos()));
    table.add_row({std::to_string(index + 1),
                   logged.run().start_unix_nanos() != 0 ? format_utc_seconds(start_time) : kUnknownCell,
                   format_enum(logged.run().collector()),
                   logged.has_end_uptime_nanos() ? format_logged_time(logged.end_uptime_nanos()) : kUnknownCell,
                   logged.has_pauses() ? format_count(logged.pauses()) : kUnknownCell,
                   logged.analyzed() ? "yes" : "no"});
  }
  return '\n' + table.format(style);
}

}  // namespace

std::string format_log_heading(const v1::GcReport& report, Style style) {
  const v1::Run& run = report.run();
  const v1::GcLogSummary& log = report.log();
  std::vector<std::string> facts{format_enum(run.collector()) + " collector"};
  if (!run.runtime_version().empty()) facts.push_back("Java " + escape_control_characters(run.runtime_version()));
  if (run.max_heap_bytes() > 0) facts.push_back("heap of up to " + format_bytes(run.max_heap_bytes()));
  if (log.covered_nanos() > 0) facts.push_back(format_logged_time(log.covered_nanos()) + " logged");
  const std::string name =
      log.files_size() == 1 ? escape_control_characters(log.files(0)) : format_count(log.files_size(), "file");
  return std::format("{}: {}\n", style.format_bold(name), join(facts, ", "));
}

std::string format_cpu_times(const v1::GcCpuTimes& times) {
  return std::format("user {:.2f} s, system {:.2f} s, real {:.2f} s in {}", to_seconds(from_nanos(times.user_nanos())),
                     to_seconds(from_nanos(times.system_nanos())), to_seconds(from_nanos(times.real_nanos())),
                     format_count(times.pauses(), "pause"));
}

std::string format_safepoints(const v1::SafepointStatistics& safepoints) {
  return std::format("{} of any kind, {} in total, maximum {}", format_count(safepoints.count()),
                     format_logged_time(safepoints.total_nanos()), format_logged_time(safepoints.max_nanos()));
}

std::string format_total_and_maximum(const v1::PhaseStatistics& statistics) {
  return std::format("{} in total, maximum {}", format_logged_time(statistics.total_nanos()),
                     format_logged_time(statistics.max_nanos()));
}

std::string format_log_details(const v1::GcReport& report, Style style) {
  const v1::GcLogSummary& log = report.log();
  std::string text = format_phase_table(report, style) + format_run_table(log, style);
  if (!log.notes().empty()) text += '\n';
  for (const std::string& note : log.notes()) text += format_paragraph("", note);
  if (log.unrecognized_lines() == 0) return text;
  text += std::format("\n{} not understood, so the figures may be incomplete{}:\n",
                      format_count(log.unrecognized_lines(), "GC line"),
                      log.unrecognized_lines() > log.examples_size() ? ". The first" : "");
  for (const v1::UnrecognizedLine& line : log.examples()) {
    text += escape_control_characters(std::format("  {}:{}: {}", line.file(), line.line_number(), line.text())) + '\n';
  }
  return text;
}

}  // namespace jvmwatch
