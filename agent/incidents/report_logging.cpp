#include "agent/incidents/report_logging.h"

#include <format>

#include "agent/runtime/logger.h"
#include "analysis/memory/resource_text.h"
#include "analysis/memory/resources.h"
#include "base/text.h"
#include "exporters/json/report_line.h"
#include "exporters/text/report_text.h"
#include "proto/report_enum_names.h"

namespace jvmwatch {
namespace {

std::string format_leak_warning(const v1::Report& report, const v1::Trend& growth, const std::string& path) {
  const v1::Resource resource = report.resource();
  const std::string subject = resource == v1::RESOURCE_HEAP
                                  ? "the live set"
                                  : std::format("the usage of {}", get_resource_definition(resource).display_name);
  std::string text = std::format("{}: {} grew {} and is {} of {}.",
                                 report.verdict() == v1::VERDICT_LEAK ? "suspected leak" : "warning", subject,
                                 format_growth(resource, growth), format_amount(resource, report.limit().used()),
                                 format_amount(resource, report.limit().value()));
  if (!report.suspects().empty() && !report.suspects(0).holder().empty()) {
    text += std::format(" Held by {}.", report.suspects(0).holder());
  }
  return path.empty() ? text : text + " See: jvmwatch report " + path;
}

std::string format_short_report(const ReportDelivery& delivery) {
  std::string text = format_report(delivery.report, ReportLength::kShort);
  if (delivery.saved_path.empty()) return text;
  return std::format("{}Full report: jvmwatch report {} --verbose\n", text,
                     escape_control_characters(delivery.saved_path));
}

}  // namespace

void log_report_as_text(const ReportDelivery& delivery) {
  if (const auto& growth = delivery.incident.new_leak_growth)
    log_message(format_leak_warning(delivery.report, *growth, delivery.saved_path));
  if (delivery.incident.is_failure()) log_text(format_short_report(delivery));
}

void log_report_as_json(const ReportDelivery& delivery) {
  log_text(format_report_line(delivery.report, delivery.saved_path) + '\n');
}

void push_report(OtlpPusher& pusher, const ReportDelivery& delivery) {
  constexpr size_t kMaxBodyBytes = 8 * kKiB, kMaxHolderBytes = kKiB;
  const v1::Report& report = delivery.report;
  OtlpLogRecord record{.time = from_nanos<UnixTime>(report.time_unix_nanos()),
                       .is_error = delivery.incident.is_failure(),
                       .body = truncate_utf8(format_short_report(delivery), kMaxBodyBytes),
                       .attributes = {{"jvmwatch.trigger", format_enum(report.trigger())},
                                      {"jvmwatch.resource", format_enum(report.resource())},
                                      {"jvmwatch.verdict", format_enum(report.verdict())},
                                      {"jvmwatch.report", format_report_line(report, delivery.saved_path)}}};
  if (!report.suspects().empty() && !report.suspects(0).holder().empty())
    record.attributes["jvmwatch.holder"] = truncate_utf8(report.suspects(0).holder(), kMaxHolderBytes);
  pusher.enqueue_log_record(std::move(record));
}

}  // namespace jvmwatch
