#include "exporters/text/flag_text.h"

#include <algorithm>
#include <format>

#include "analysis/flags/flag_table.h"
#include "base/units.h"
#include "exporters/text/finding_text.h"
#include "exporters/text/table.h"
#include "os/file.h"
#include "proto/enum_names.h"

namespace jvmwatch {
namespace {

std::string format_flag_value(const v1::Flag& flag) {
  const int64_t number = find_number_after(flag.value(), "").value_or(0);
  const bool is_size = flag.name().ends_with("Size") || flag.name().ends_with("Bytes") || flag.name() == "MaxRAM";
  // Stack sizes are in KiB, and some sizes below 1 MiB count entries or words.
  const bool is_in_bytes = is_size && !flag.name().ends_with("StackSize") && number >= static_cast<int64_t>(kMiB);
  return is_in_bytes ? std::format("{} ({})", flag.value(), format_bytes(number)) : flag.value();
}

std::string format_origin(v1::FlagOrigin origin) {
  if (origin == v1::FLAG_ORIGIN_UNKNOWN) return "changed";
  std::string name = format_enum_name(FlagOrigin_Name(origin), "FLAG_ORIGIN_");
  std::ranges::replace(name, '_', ' ');
  return name;
}

std::string format_changes(const v1::FlagReport& report, Style style) {
  Table table({"FLAG", "OLD VALUE", "NEW VALUE"});
  for (const v1::FlagChange& change : report.changes()) {
    table.add_row({change.name(), format_cell(change.old_value()), format_cell(change.new_value())});
  }
  return table.format(style) + format_findings(report.findings(), style);
}

}  // namespace

std::string format_flag_report(const v1::FlagReport& report, Style style) {
  if (!report.changes().empty()) return format_changes(report, style);
  Table table({"FLAG", "ORIGIN", "VALUE"});
  for (const bool is_user_set : {true, false}) {
    for (const v1::Flag& flag : report.flags()) {
      if (is_user_origin(flag.origin()) != is_user_set) continue;
      table.add_row({flag.name(), format_origin(flag.origin()), format_flag_value(flag)});
    }
  }
  return table.format(style) +
         std::format("\nContainer: {}, {}\n",
                     report.has_memory_limit_bytes() ? format_bytes(report.memory_limit_bytes()) : "no memory limit",
                     report.has_cpu_quota() ? std::format("{:g} CPUs", report.cpu_quota()) : "no CPU quota") +
         (report.findings().empty() ? style.format_success("No problems found.") + '\n'
                                    : format_findings(report.findings(), style));
}

}  // namespace jvmwatch
