#include "exporters/text/report_text.h"

#include <algorithm>
#include <array>
#include <format>
#include <iterator>
#include <span>
#include <utility>

#include "analysis/heap/step_text.h"
#include "analysis/memory/memory_breakdown.h"
#include "analysis/memory/resource_text.h"
#include "base/text.h"
#include "base/time.h"
#include "base/time_range.h"
#include "base/units.h"
#include "exporters/text/finding_text.h"
#include "exporters/text/heap_text.h"
#include "exporters/text/history_text.h"
#include "exporters/text/stack_text.h"
#include "exporters/text/table.h"
#include "proto/enum_names.h"

namespace jvmwatch {
namespace {

// The maximum size of each part of a report.
struct ReportLayout {
  int detailed_suspects, suspects;  // A suspect that is not detailed takes one line
  int path_lines, stacks, stack_lines, consumers;
  int evidence_lines, advice_lines, note_lines, related_lines, finding_lines;
};

constexpr int kUnlimited = 1000;
constexpr ReportLayout kFullLayout{5,          5,          kUnlimited, kUnlimited, 16, kUnlimited,
                                   kUnlimited, kUnlimited, kUnlimited, kUnlimited, 0};

// The short form has the first layout that fits. The last one of each list fits any report.
constexpr int kMaxProblemLines = 29;
constexpr std::array<ReportLayout, 7> kProblemLayouts{{{2, 3, 6, 2, 5, 2, 9, 8, 6, 4, 2},
                                                       {1, 3, 6, 2, 5, 2, 9, 8, 6, 4, 2},
                                                       {1, 3, 5, 1, 4, 1, 9, 8, 4, 3, 1},
                                                       {1, 2, 5, 1, 3, 1, 7, 6, 4, 2, 1},
                                                       {1, 2, 3, 1, 3, 1, 5, 5, 3, 2, 1},
                                                       {1, 1, 1, 1, 3, 0, 4, 5, 2, 2, 0},
                                                       {1, 1, 1, 1, 3, 0, 3, 4, 2, 1, 0}}};
constexpr int kMaxHealthyLines = 14;
constexpr std::array<ReportLayout, 4> kHealthyLayouts{{{0, 3, 0, 0, 0, 0, 6, 3, 4, 3, 4},
                                                       {0, 1, 0, 0, 0, 0, 5, 2, 3, 2, 3},
                                                       {0, 1, 0, 0, 0, 0, 3, 2, 2, 1, 2},
                                                       {0, 0, 0, 0, 0, 0, 3, 2, 2, 1, 2}}};

int count_lines(std::string_view text) { return static_cast<int>(std::ranges::count(text, '\n')); }

bool is_failure_report(const v1::Report& report) {
  return report.trigger() == v1::TRIGGER_EXHAUSTION || report.trigger() == v1::TRIGGER_THRASHING;
}

std::string format_utc_time(int64_t unix_nanos, Seconds offset = {}) {
  return format_utc_seconds(std::chrono::floor<std::chrono::seconds>(from_nanos<UnixTime>(unix_nanos)) +
                            std::chrono::round<std::chrono::seconds>(offset));
}

const char* get_stack_label(v1::Resource resource) {
  switch (resource) {
    case v1::RESOURCE_THREADS:
      return "started at";
    case v1::RESOURCE_METASPACE:
    case v1::RESOURCE_CLASS_METASPACE:
    case v1::RESOURCE_CODE_CACHE:
      return "defined at";
    case v1::RESOURCE_FILE_DESCRIPTORS:
      return "opened at";
    case v1::RESOURCE_MEMORY_MAPPINGS:
      return "mapped at";
    default:
      return "allocated at";
  }
}

class ReportWriter {
 public:
  ReportWriter(const v1::Report& report, const ReportLayout& layout, Style style)
      : report_(report), layout_(layout), is_full_length_(&layout == &kFullLayout), style_(style) {}

  std::string write() {
    write_heading();
    write_paragraphs("  ", report_.evidence(), layout_.evidence_lines);
    write_growth_times();
    for (int i = 0; i < std::min(report_.suspects_size(), layout_.suspects); ++i) write_suspect(i);
    if (!report_.advice().empty()) write_separator();
    write_paragraphs("What to do: ", report_.advice(), layout_.advice_lines);
    write_failure();
    write_related_failures();
    if (is_full_length_) {
      write_memory_breakdown();
      text_ += format_usage_history(report_.history(), style_);
      text_ += format_findings(report_.findings(), style_);
      if (!report_.notes().empty()) write_separator();
    } else {
      write_memory_summary();
      write_finding_summaries();
    }
    write_paragraphs("Note: ", report_.notes(), layout_.note_lines);
    return text_;
  }

 private:
  void write_line(std::string_view label, std::string_view text) {
    text_ += std::format("  {:14}{}\n", label, escape_control_characters(text));
  }

  void write_separator() {
    if (layout_.detailed_suspects > 0) text_ += '\n';
  }

  // Omits the paragraphs that do not fit in `max_lines`, and truncates only the first.
  void write_paragraphs(std::string_view label, const google::protobuf::RepeatedPtrField<std::string>& paragraphs,
                        int max_lines) {
    int line_count = 0;
    for (const std::string& paragraph : paragraphs) {
      const std::string text = format_paragraph(label, paragraph);
      const bool is_first = line_count == 0;
      line_count += count_lines(text);
      if (line_count > max_lines) {
        if (is_first) text_ += join(split(text, '\n') | std::views::take(max_lines), "\n") + " ...\n";
        return;
      }
      text_ += text;
    }
  }

  void write_heading() {
    const std::string verdict =
        Verdict_IsValid(report_.verdict()) ? Verdict_Name(report_.verdict()).substr(8) : "UNKNOWN";
    const bool is_low_confidence =
        report_.confidence() == v1::CONFIDENCE_LOW && report_.verdict() != v1::VERDICT_INCONCLUSIVE;
    std::string headline = escape_control_characters(report_.headline());
    if (report_.time_unix_nanos() > 0) {
      // The time follows the resource's name, and precedes its limit or class.
      headline.insert(std::min({headline.find(" ("), headline.find(", "), headline.size()}),
                      " at " + format_utc_time(report_.time_unix_nanos()));
    }
    text_ += std::format(
        "jvmwatch: {}. Verdict: {}{}\n", style_.format_bold(headline),
        report_.verdict() == v1::VERDICT_HEALTHY ? style_.format_success(verdict) : style_.format_error(verdict),
        is_low_confidence ? " (low confidence)" : "");
    // A crash log may lack any of these.
    if (report_.run().pid() == 0) return;
    std::string run =
        std::format("  {} (pid {})", report_.run().main().empty() ? "java" : report_.run().main(), report_.run().pid());
    if (report_.uptime_nanos() > 0) run += ", uptime " + format_duration(from_nanos(report_.uptime_nanos()));
    text_ += style_.format_dim(escape_control_characters(run)) + '\n';
  }

  // The start is approximate, because a trend's duration excludes GC pauses.
  void write_growth_times() {
    constexpr Seconds kMaxForecast = std::chrono::years(10);
    const int64_t time = report_.time_unix_nanos();
    if (time <= 0 || report_.verdict() == v1::VERDICT_HEALTHY) return;
    const v1::Trend& trend = report_.trend().shape() == v1::Trend::GROWING || report_.suspects().empty()
                                 ? report_.trend()
                                 : report_.suspects(0).trend();
    std::string line;
    if (trend.shape() == v1::Trend::GROWING) {
      line = std::format(" The growth began at about {}.",
                         format_utc_time(time, -Seconds(from_nanos(trend.duration_nanos()))));
    }
    const Seconds forecast(report_.exhaustion_seconds());
    if (!is_failure_report(report_) && forecast > 0s && forecast < kMaxForecast) {
      line += std::format(" Expected to run out at {}.", format_utc_time(time, forecast));
    }
    if (!line.empty()) text_ += ' ' + line + '\n';
  }

  std::vector<std::string> format_stack(const Frames& frames) const {
    return format_folded_stack(frames, layout_.stack_lines);
  }

  void write_stack(std::string_view label, const std::vector<std::string>& frames, std::string suffix = "") {
    for (const std::string& frame : frames) write_line(std::exchange(label, ""), frame + std::exchange(suffix, ""));
  }

  // Stacks that differ only in hidden frames are merged.
  void write_allocation_stacks(const v1::Suspect& suspect) {
    using Origin = std::pair<std::vector<std::string>, double>;
    std::vector<Origin> origins;
    for (const v1::AllocationSite& site : suspect.allocation_stacks()) {
      // A native block has no holder, so its native frames take the lines of the holder's path.
      std::vector<std::string> frames =
          format_native_stack(site, std::min(layout_.path_lines, layout_.stack_lines / 2));
      std::ranges::move(format_stack(site.frames()), std::back_inserter(frames));
      const auto existing = std::ranges::find(origins, frames, &Origin::first);
      (existing != origins.end() ? *existing : origins.emplace_back(frames, 0)).second += site.share();
    }
    for (const auto& [frames, share] : origins | std::views::take(layout_.stacks)) {
      if (frames != origins[0].first && share < (is_full_length_ ? 0.05 : 0.3)) continue;
      write_stack(get_stack_label(report_.resource()), frames,
                  share > 0 ? std::format("    {:.0f}% of surviving samples", 100 * share) : "");
    }
  }

  void write_trend(const v1::Trend& trend) {
    std::string basis;
    if (trend.samples() > 0) basis = " (" + format_count(trend.samples(), "sample");
    if (trend.samples() > 0 && trend.uncertainty() * 100 > trend.growth() && trend.growth() > 0) {
      basis += std::format(", +/-{}%", 100 * trend.uncertainty() / trend.growth());
    }
    if (!basis.empty()) basis += ')';
    if (trend.shape() == v1::Trend::GROWING) write_line("grew", format_growth(report_.resource(), trend) + basis);
    if (trend.shape() == v1::Trend::STABLE) write_line("stable", "not growing" + basis);
  }

  // Of a path that is too long, writes the root, the holder's field and the last step; or else only the holder.
  void write_holder(const v1::Suspect& suspect) {
    constexpr std::string_view kLabel = "  held by       ";
    const auto& path = suspect.path();
    if (path.size() <= layout_.path_lines && !path.empty()) {
      text_ += format_holder_path(path, kLabel);
      if (suspect.other_path_size() <= layout_.path_lines - path.size())
        text_ += format_holder_path(suspect.other_path(), "  also held by  ");
      return;
    }
    const std::string path_text = format_holder_path(path, kLabel);
    const std::vector<std::string_view> lines = split(path_text, '\n');
    std::string text;
    for (int i = 0, previous_index = -1; i < path.size(); ++i) {
      if (i != 0 && i != path.size() - 1 && !suspect.holder().ends_with(format_step(path[i]))) continue;
      if (const int folded_count = i - std::exchange(previous_index, i) - 1; folded_count > 0)
        text += std::format("{:{}}... {}\n", "", kLabel.size() + 2, format_count(folded_count, "reference"));
      text += std::format("{}\n", lines[i]);
    }
    if (!text.empty() && count_lines(text) <= layout_.path_lines) {
      text_ += text;
    } else if (!suspect.holder().empty()) {
      write_line("held by", suspect.holder());
    }
  }

  void write_suspect(int index) {
    const v1::Suspect& suspect = report_.suspects(index);
    const bool is_thread_report = report_.resource() == v1::RESOURCE_THREADS;
    const bool is_significant =
        index == 0 || is_full_length_ || suspect.trend().growth() > report_.suspects(0).trend().growth() / 10;
    const bool is_detailed = index < layout_.detailed_suspects && is_significant;
    if (is_detailed) write_separator();
    const char* title = report_.verdict() == v1::VERDICT_HEALTHY ? "Holder" : "Suspect";
    const bool has_inline_holder = !is_detailed && !is_thread_report && !suspect.holder().empty();
    text_ += std::format(
        "{} {}\n", style_.format_bold(std::format("{} {}:", title, index + 1)),
        escape_control_characters(suspect.summary() + (has_inline_holder ? ", held by " + suspect.holder() : "")));
    if (!is_detailed) return;
    write_trend(suspect.trend());
    if (!is_thread_report) write_holder(suspect);
    if (suspect.threads() > 1) write_line("spread over", format_count(suspect.threads(), "thread"));
    write_allocation_stacks(suspect);
    for (const v1::ThreadFamily& group : suspect.consumers() | std::views::take(layout_.consumers)) {
      write_line(
          is_thread_report ? "activity" : "consumer",
          std::format("{} x \"{}\", {}", format_count(group.threads()), group.name(), format_enum(group.state())));
      write_stack("", format_stack(group.frames()));
    }
  }

  void write_failure() {
    if (!report_.has_failure()) return;
    const v1::Failure& failure = report_.failure();
    write_separator();
    const std::string subject = failure.thread().empty() ? "Failure" : "Thread \"" + failure.thread() + "\" failed";
    text_ += escape_control_characters(std::format("{}: {}", subject, failure.description())) + '\n';
    write_stack("at", format_stack(failure.frames()));
  }

  void write_related_failures() {
    const auto& failures = report_.related_failures();
    std::string_view label = is_failure_report(report_) ? "followed by" : "failed with";
    for (int i = 0; i < std::min(failures.size(), layout_.related_lines); ++i) {
      const v1::RelatedFailure& failure = failures[i];
      std::string line = (failure.count() > 1 ? format_count(failure.count()) + " x " : "") + failure.description();
      if (!failure.thread().empty()) line += std::format(" on thread \"{}\"", failure.thread());
      if (failure.time_unix_nanos() > 0)
        line += (failure.count() > 1 ? ", last at " : " at ") + format_utc_time(failure.time_unix_nanos());
      if (i + 1 == layout_.related_lines && i + 1 < failures.size())
        line += std::format(", and {} more", failures.size() - i - 1);
      write_line(std::exchange(label, ""), line);
    }
  }

  std::string format_resident_memory() const {
    const v1::MemoryAccount& breakdown = report_.account();
    std::string text = std::format("Process memory: {} resident", format_bytes(breakdown.resident_bytes()));
    if (!breakdown.has_container_limit_bytes()) return text;
    return text + ", of the container's " + format_bytes(breakdown.container_limit_bytes());
  }

  static std::string format_part_name(const MemoryBreakdownPart& part) {
    std::string name(part.id);
    std::ranges::replace(name, '_', ' ');
    return name;
  }

  void write_memory_breakdown() {
    if (!report_.has_account()) return;
    text_ += '\n' + format_resident_memory() + '\n';
    for (const MemoryBreakdownPart& part : list_breakdown_parts(report_.account()))
      text_ += std::format("  {:16}{:>10}\n", format_part_name(part), format_bytes(part.bytes));
  }

  // Only where the process's size may be the problem.
  void write_memory_summary() {
    constexpr size_t kMaxParts = 3;
    const bool is_relevant = report_.resource() == v1::RESOURCE_NATIVE || report_.ending() == v1::ENDING_UNCLEAN;
    if (!report_.has_account() || !is_relevant) return;
    std::vector<MemoryBreakdownPart> parts = list_breakdown_parts(report_.account());
    std::ranges::sort(parts, std::greater(), &MemoryBreakdownPart::bytes);
    text_ += format_resident_memory();
    for (const MemoryBreakdownPart& part : parts | std::views::take(kMaxParts))
      text_ += std::format("; {} {}", format_part_name(part), format_bytes(part.bytes));
    text_ += '\n';
  }

  // Beside a problem, only the findings that can end the process matter.
  void write_finding_summaries() {
    const v1::Severity min_severity = layout_.detailed_suspects > 0 ? v1::SEVERITY_CRITICAL : v1::SEVERITY_WARNING;
    int remaining_count = layout_.finding_lines;
    for (const v1::Finding& finding : report_.findings()) {
      if (finding.severity() >= min_severity && remaining_count-- > 0) text_ += format_finding_summary(finding, style_);
    }
  }

  const v1::Report& report_;
  const ReportLayout& layout_;
  const bool is_full_length_;
  const Style style_;
  std::string text_;
};

std::string format_within_line_limit(const v1::Report& report, std::span<const ReportLayout> layouts, int max_lines,
                                     Style style) {
  std::string text;
  for (const ReportLayout& layout : layouts) {
    text = ReportWriter(report, layout, style).write();
    if (count_lines(text) <= max_lines) break;
  }
  return text;
}

}  // namespace

std::string format_report(const v1::Report& report, ReportLength length, Style style) {
  if (length == ReportLength::kFull) return ReportWriter(report, kFullLayout, style).write();
  const bool has_problem = is_failure_report(report) || report.has_failure() ||
                           (report.verdict() != v1::VERDICT_HEALTHY &&
                            (report.verdict() != v1::VERDICT_INCONCLUSIVE || report.ending() == v1::ENDING_UNCLEAN));
  return has_problem ? format_within_line_limit(report, kProblemLayouts, kMaxProblemLines, style)
                     : format_within_line_limit(report, kHealthyLayouts, kMaxHealthyLines, style);
}

}  // namespace jvmwatch
