#include "os/task_status.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "base/text.h"
#include "os/file.h"

namespace jvmwatch {

std::optional<TaskStatus> read_task_status(const std::string& proc_directory) {
  const std::string text = try_read_file(proc_directory + "/stat").value_or("");
  const size_t open = text.find('('), close = text.rfind(") ");
  if (open == text.npos || close == text.npos) return std::nullopt;
  const auto fields = split(std::string_view(text).substr(close + 2), ' ');
  if (fields.size() < 32) return std::nullopt;
  // Numbered as in proc(5).
  const auto parse_field = [&](size_t number) {
    return static_cast<int64_t>(parse_leading_number(fields[number - 3]));
  };
  const Duration tick = Duration(1s) / sysconf(_SC_CLK_TCK);
  return TaskStatus{.name = to_valid_utf8(text.substr(open + 1, close - open - 1)),
                    .state = fields[0][0],
                    .cpu_time = (parse_field(14) + parse_field(15)) * tick,
                    .thread_count = parse_field(20),
                    .start_since_boot = parse_field(22) * tick,
                    .resident_bytes = parse_field(24) * sysconf(_SC_PAGESIZE),
                    .caught_signals = static_cast<uint64_t>(parse_field(34))};
}

std::vector<pid_t> list_task_ids(const std::string& directory) {
  std::vector<pid_t> ids;
  try {
    for (const std::string& name : list_directory(open_file(directory, O_RDONLY | O_DIRECTORY))) {
      if (const auto id = static_cast<pid_t>(parse_leading_number(name)); id > 0) ids.push_back(id);
    }
  } catch (const std::system_error&) {
    return {};  // The process has just exited
  }
  std::ranges::sort(ids);
  return ids;
}

}  // namespace jvmwatch
