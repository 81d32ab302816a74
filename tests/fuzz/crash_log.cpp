// Any crash log must parse and give a report without an exception.
#include <cstdint>
#include <string_view>

#include "analysis/crash/crash_log_parser.h"
#include "analysis/crash/crash_report.h"
#include "base/text.h"
#include "exporters/text/report_text.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  jvmwatch::CrashLogParser parser("fuzz");
  for (const std::string_view line : jvmwatch::split(text, '\n')) parser.add_line(line);
  const auto logs = parser.take_logs();
  if (logs.empty()) return 0;
  jvmwatch::format_report(jvmwatch::explain_crashes({logs.begin(), logs.end()}), jvmwatch::ReportLength::kShort, {});
  return 0;
}
