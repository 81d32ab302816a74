#pragma once

#include "agent/incidents/report_sink.h"
#include "exporters/otlp/pusher.h"

// The publishers of FinalReportSink.
namespace jvmwatch {

// Prints the short form of a failure report, and one line for the first warning about a leak.
void log_report_as_text(const ReportDelivery& delivery);

void log_report_as_json(const ReportDelivery& delivery);

void push_report(OtlpPusher& pusher, const ReportDelivery& delivery);

}  // namespace jvmwatch
