#include "exporters/text/history_text.h"

#include <format>

#include "base/time_range.h"
#include "base/units.h"
#include "exporters/text/table.h"

namespace jvmwatch {
namespace {

std::string format_unix_nanos(int64_t nanos) {
  return format_utc_seconds(std::chrono::floor<std::chrono::seconds>(from_nanos<UnixTime>(nanos)));
}

}  // namespace

std::string format_period(const v1::Period& period) {
  std::string text =
      std::format("{} to {}", format_unix_nanos(period.start_unix_nanos()), format_unix_nanos(period.end_unix_nanos()));
  const Duration step = from_nanos((period.end_unix_nanos() - period.start_unix_nanos()) -
                                   (period.end_uptime_nanos() - period.start_uptime_nanos()));
  if (std::chrono::abs(step) <= kMaxClockError) return text;
  return std::format("{}, during which the clock was set {} by {}", text, step < 0ns ? "back" : "forward",
                     format_duration(std::chrono::abs(step)));
}

std::string format_period(const v1::GcReport& report) {
  v1::Period period;
  period.set_start_unix_nanos(report.start_unix_nanos());
  period.set_end_unix_nanos(report.end_unix_nanos());
  // Logs may span several runs, so their uptimes do not show a step of the clock.
  period.set_end_uptime_nanos(report.has_log() ? report.end_unix_nanos() - report.start_unix_nanos()
                                               : report.end_uptime_nanos() - report.start_uptime_nanos());
  return format_period(period);
}

std::string format_downsampling(const v1::GcReport& report) {
  const v1::HistorySummary& history = report.history();
  const int64_t recent_count = report.pauses().count() - report.pauses().downsampled_count();
  const std::string percentiles = recent_count == 0
                                      ? "percentiles are unknown"
                                      : std::format("percentiles and survivor ages cover only the {} since then",
                                                    format_count(recent_count, "pause"));
  return std::format("until {}, in intervals of up to {}. Counts, totals and maxima are exact; {}",
                     format_unix_nanos(history.downsampled().end_unix_nanos()),
                     format_duration(from_nanos(history.max_interval_nanos())), percentiles);
}

std::string format_usage_history(const v1::HistorySummary& history, Style style) {
  if (history.usage().empty()) return "";
  Table table({"USAGE", ">AT START", ">AT END", ">PEAK"});
  for (const v1::UsageSeries& series : history.usage()) {
    const auto format_amount = [&](int64_t amount) {
      return series.count_unit().empty() ? format_bytes(amount) : format_count(amount);
    };
    table.add_row({series.name(), format_amount(series.first_median()), format_amount(series.last_median()),
                   format_amount(series.max())});
  }
  const std::string caption = std::format("Downsampled, {}. Start and end are medians over a tenth of that period.",
                                          format_period(history.period()));
  return '\n' + table.format(style) + format_paragraph("", caption);
}

}  // namespace jvmwatch
