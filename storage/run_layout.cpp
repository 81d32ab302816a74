#include "storage/run_layout.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "os/system_paths.h"

namespace jvmwatch {

std::string get_default_output_directory() {
  return std::format("{}/jvmwatch-{}", get_absolute_temporary_directory(), geteuid());
}

std::string format_run_directory_name(UnixTime start_time, pid_t pid) {
  return std::format("run-{:%Y%m%dT%H%M%S}Z-{}", std::chrono::floor<std::chrono::microseconds>(start_time), pid);
}

std::string format_segment_name(uint64_t segment_number) { return std::format("events-{:08}.pb", segment_number); }

// Strict, because the disk budget deletes from directories that match.
bool is_run_directory_name(std::string_view name) {
  constexpr std::string_view kPattern = "run-00000000T000000.000000Z-0";
  if (name.size() < kPattern.size()) return false;
  for (size_t i = 0; i < name.size(); ++i) {
    const char expected = i < kPattern.size() ? kPattern[i] : '0';
    if (expected == '0' ? name[i] < '0' || name[i] > '9' : name[i] != expected) return false;
  }
  return true;
}

bool is_segment_name(std::string_view name) {
  return name.starts_with("events-") && (name.ends_with(".pb") || name.ends_with(".pb.gz"));
}

bool is_report_name(std::string_view name) { return name.starts_with("report-") && name.ends_with(".pb"); }

bool is_run_file_name(std::string_view name) {
  return is_segment_name(name) || is_report_name(name) || name == kStateFileName || name == kHistoryFileName;
}

bool is_run_active(const FileDescriptor& run_directory) {
  const FileDescriptor probe = open_file(run_directory, ".", O_RDONLY | O_DIRECTORY);
  return flock(probe.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

std::vector<std::string> list_matching_paths(const std::string& directory, bool (*matches_name)(std::string_view)) {
  std::error_code error;
  const std::filesystem::directory_iterator entries(directory, error);
  if (error) throw std::system_error(error, "cannot open " + directory);
  std::vector<std::string> paths;
  for (const auto& entry : entries) {
    if (matches_name(entry.path().filename().native())) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

std::string resolve_run_directory(const std::string& path) {
  if (const auto runs = list_matching_paths(path, is_run_directory_name); !runs.empty()) return runs.back();
  if (list_matching_paths(path, is_run_file_name).empty()) {
    throw_error("{} contains no recording; expected the agent's output directory (dir=) or a run directory in it",
                path);
  }
  return path;
}

}  // namespace jvmwatch
