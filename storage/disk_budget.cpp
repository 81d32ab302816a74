#include "storage/disk_budget.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>
#include <system_error>
#include <tuple>

#include "base/units.h"
#include "storage/run_layout.h"
#include "storage/state_file.h"

namespace jvmwatch {
namespace {

constexpr uint64_t kBlockBytes = 4 * kKiB;

struct RemovableFile {
  enum class Rank { kFinishedSegment, kActiveSegment, kHistory, kReport } rank;
  time_t modification_time;
  std::string run_name;
  std::string name;
  uint64_t bytes;
  bool is_active;
};

struct DiskUsage {
  std::vector<RemovableFile> removable_files;
  uint64_t total_bytes = 0;
  uint64_t active_run_count = 0;
};

void scan_run(const FileDescriptor& output_directory, const std::string& run_name, DiskUsage& usage) {
  const FileDescriptor directory = open_file(output_directory, run_name, O_RDONLY | O_DIRECTORY);
  struct stat status{};
  const bool is_active = is_run_active(directory);
  const std::vector<std::string> names = list_directory(directory);
  const auto newest_segment = std::find_if(names.rbegin(), names.rend(), is_segment_name);
  usage.active_run_count += is_active ? 1 : 0;
  usage.total_bytes += kBlockBytes;
  for (const std::string& name : names) {
    if (!is_run_file_name(name)) continue;
    if (fstatat(directory.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    const uint64_t bytes = (status.st_size + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
    usage.total_bytes += bytes;
    const bool is_current = name == kStateFileName || name == kHistoryFileName ||
                            (newest_segment != names.rend() && name == *newest_segment);
    if (is_active && is_current) continue;
    using enum RemovableFile::Rank;
    // A killed run's state file is its only report.
    const bool is_report = is_report_name(name) || (name == kStateFileName && !has_recorded_exit(directory));
    const auto other_rank = is_active ? kActiveSegment : name == kHistoryFileName ? kHistory : kFinishedSegment;
    const auto rank = is_report ? kReport : other_rank;
    usage.removable_files.push_back({rank, status.st_mtime, run_name, name, bytes, is_active});
  }
}

void sort_in_removal_order(std::vector<RemovableFile>& files) {
  std::ranges::sort(files, {}, [](const RemovableFile& file) {
    return std::tie(file.rank, file.modification_time, file.run_name, file.name);
  });
}

// Of finished runs' histories, only the newest `max_bytes` take precedence over recent events.
void limit_finished_histories(std::vector<RemovableFile>& sorted_files, uint64_t max_bytes) {
  uint64_t total_bytes = 0;
  for (RemovableFile& file : sorted_files | std::views::reverse) {
    if (file.rank != RemovableFile::Rank::kHistory) continue;
    total_bytes += file.bytes + kBlockBytes;  // With its directory
    if (total_bytes > max_bytes) file.rank = RemovableFile::Rank::kFinishedSegment;
  }
  sort_in_removal_order(sorted_files);
}

// Sorts the files in removal order.
DiskUsage scan_runs(const FileDescriptor& output_directory) {
  DiskUsage usage;
  for (const std::string& run_name : list_directory(output_directory)) {
    try {
      if (is_run_directory_name(run_name)) scan_run(output_directory, run_name, usage);
    } catch (const std::system_error& error) {
      // The run belongs to another user, or another JVM removed it concurrently.
      const int code = error.code().value();
      if (code != EACCES && code != ENOENT && code != ENOTDIR && code != ELOOP) throw;
    }
  }
  sort_in_removal_order(usage.removable_files);
  return usage;
}

// Also removes a finished run's directory once it is empty. Returns the bytes freed.
uint64_t remove_run_file(const FileDescriptor& output_directory, const RemovableFile& file) {
  const FileDescriptor directory(
      openat(output_directory.get(), file.run_name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  unlinkat(directory.get(), file.name.c_str(), 0);
  const bool is_directory_removed =
      !file.is_active && unlinkat(output_directory.get(), file.run_name.c_str(), AT_REMOVEDIR) == 0;
  return file.bytes + (is_directory_removed ? kBlockBytes : 0);
}

}  // namespace

uint64_t enforce_disk_budget(const FileDescriptor& output_directory, uint64_t max_disk_bytes, uint64_t reserved_bytes) {
  DiskUsage usage = scan_runs(output_directory);
  limit_finished_histories(usage.removable_files, max_disk_bytes / 4);
  const uint64_t run_count = std::max<uint64_t>(usage.active_run_count, 1);
  const uint64_t segment_bytes = std::clamp(max_disk_bytes / 16 / run_count, kBlockBytes, 4 * kMiB);
  for (const RemovableFile& file : usage.removable_files) {
    if (usage.total_bytes + reserved_bytes + run_count * segment_bytes <= max_disk_bytes) break;
    usage.total_bytes -= remove_run_file(output_directory, file);
  }
  return segment_bytes;
}

bool remove_oldest_segments(const FileDescriptor& output_directory, uint64_t min_bytes) {
  uint64_t removed_bytes = 0;
  for (const RemovableFile& file : scan_runs(output_directory).removable_files) {
    if (removed_bytes >= min_bytes || file.rank == RemovableFile::Rank::kReport) break;
    removed_bytes += remove_run_file(output_directory, file);
  }
  return removed_bytes > 0;
}

}  // namespace jvmwatch
