#pragma once

#include <string>

#include "jvmwatch/v1/report.pb.h"

namespace jvmwatch {

// Docker and containerd split a line at 16 KiB. The margin is for an unterminated line of the application before it.
constexpr size_t kMaxReportLineBytes = 16'000;

// Returns one JSON object of at most kMaxReportLineBytes: the members of a log message, `path` unless `saved_path` is
// empty, `abridged` if parts were removed to fit, and the fields of `report`.
std::string format_report_line(const v1::Report& report, const std::string& saved_path);

}  // namespace jvmwatch
