#include "agent/metrics/resident_memory.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <span>
#include <thread>

#include "base/text.h"
#include "base/units.h"
#include "os/file.h"

namespace jvmwatch {
namespace {

constexpr uint64_t kWindowPages = 512;
constexpr uint64_t kMaxWindowsPerMapping = 1024;
constexpr uint64_t kMaxWindowsPerSharedFile = 96;  // Covers the JDK's module image; a search index can map terabytes
constexpr int64_t kMaxSmapsResidentBytes = 256 * kMiB;

class PagemapReader {
 public:
  bool is_open() const { return static_cast<bool>(file_); }

  // Exact for up to `max_window_count` windows. Beyond that, the first window of each equal part represents the part.
  int64_t measure_range(uint64_t start, uint64_t end, uint64_t max_window_count) {
    const uint64_t page_bytes = getpagesize(), first_page = start / page_bytes, end_page = end / page_bytes;
    const uint64_t part_pages =
        std::max(kWindowPages, (end_page - first_page + max_window_count - 1) / max_window_count);
    uint64_t resident_pages = 0;
    for (uint64_t page = first_page; page < end_page; page += part_pages) {
      const uint64_t represented_pages = std::min(part_pages, end_page - page);
      const uint64_t window_pages = std::min(kWindowPages, represented_pages);
      resident_pages += count_present_pages(page, window_pages) * represented_pages / window_pages;
    }
    return static_cast<int64_t>(resident_pages * page_bytes);
  }

 private:
  // The kernel lets back-to-back readers of the mmap lock overtake a waiting writer for 4 ms, so reads come in bursts.
  static constexpr Duration kBurstDuration = 200us;
  static constexpr Duration kBurstGap = 100us;

  uint64_t count_present_pages(uint64_t first_page, uint64_t page_count) {
    if (MonotonicClock::now() >= burst_end_time_) {
      std::this_thread::sleep_for(kBurstGap);
      burst_end_time_ = MonotonicClock::now() + kBurstDuration;
    }
    const ssize_t size = pread(file_.get(), entries_.data(), page_count * sizeof(uint64_t),
                               static_cast<off_t>(first_page * sizeof(uint64_t)));
    const std::span entries(entries_.data(), std::max<ssize_t>(size, 0) / sizeof(uint64_t));
    return std::ranges::count_if(entries, [](uint64_t entry) { return entry >> 63 != 0; });
  }

  const FileDescriptor file_{open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)};
  std::array<uint64_t, kWindowPages> entries_{};
  MonotonicTime burst_end_time_;
};

}  // namespace

bool measure_resident_memory(MappingTotals& totals, Duration cpu_budget) {
  const ThreadCpuTime deadline = ThreadCpuClock::now() + cpu_budget;
  PagemapReader pagemap;
  if (!pagemap.is_open()) {
    const int64_t resident_bytes = find_number_after(read_file("/proc/self/status"), "VmRSS:").value_or(0) * kKiB;
    return resident_bytes <= kMaxSmapsResidentBytes &&
           visit_lines("/proc/self/smaps", deadline, [&](std::string_view line) { totals.add_line(line); });
  }
  // ZGC may map its heap three times. The highest set bit of an address identifies the view.
  std::map<int, int64_t> bytes_by_heap_view;
  // "7f00-7f80 rw-p 00000000 00:00 0    /path"
  const bool is_complete = visit_lines("/proc/self/maps", deadline, [&](std::string_view line) {
    totals.add_line(line);
    const std::string_view permissions = line.substr(line.find(' ') + 1, 4);
    if (permissions.starts_with("---")) return;
    const uint64_t start = parse_leading_number(line, 16);
    const uint64_t end = parse_leading_number(line.substr(line.find('-') + 1), 16);
    if (line.contains("/memfd:java_heap")) {
      bytes_by_heap_view[std::bit_width(start)] += pagemap.measure_range(start, end, kMaxWindowsPerMapping);
      return;
    }
    const uint64_t max_window_count = permissions.ends_with('s') ? kMaxWindowsPerSharedFile : kMaxWindowsPerMapping;
    totals.add_measured_mapping([&](uint64_t part_start, uint64_t part_end) {
      return pagemap.measure_range(part_start, part_end, max_window_count);
    });
  });
  int64_t largest_view_bytes = 0;
  for (const auto& [view, bytes] : bytes_by_heap_view) largest_view_bytes = std::max(largest_view_bytes, bytes);
  totals.heap_bytes += largest_view_bytes;
  return is_complete;
}

}  // namespace jvmwatch
