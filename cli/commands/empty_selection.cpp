#include "cli/commands/empty_selection.h"

#include <filesystem>
#include <format>

#include "exporters/text/history_text.h"
#include "storage/run_layout.h"

namespace jvmwatch {

std::string describe_empty_selection(const std::string& path, const RunReader& reader, const TimeRange& range) {
  const auto period = reader.find_run_period();
  if (!period || !range.is_bounded()) return "contains no events";
  const bool has_older_runs =
      std::filesystem::is_directory(path) && list_matching_paths(path, is_run_directory_name).size() > 1;
  return std::format("contains no events {}; {} covers {}{}", range.format(), has_older_runs ? "its newest run" : "it",
                     format_period(*period), has_older_runs ? ". Pass the directory of an older run to read that" : "");
}

}  // namespace jvmwatch
