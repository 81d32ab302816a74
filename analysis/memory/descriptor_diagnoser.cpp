#include "analysis/memory/handle_diagnosis.h"
#include "analysis/memory/resources.h"

namespace jvmwatch {
namespace {

std::optional<int64_t> get_descriptor_count(const v1::Sample& sample) {
  return sample.process().has_open_fds() ? std::optional(sample.process().open_fds()) : std::nullopt;
}

std::string_view get_descriptor_leak_advice(std::string_view kind) {
  if (kind == "directory") {
    return "Close the streams of Files.list, Files.walk, Files.find and newDirectoryStream with try-with-resources.";
  }
  if (kind == "socket") return "Close each connection and response on every path, and share one client or pool.";
  if (kind == "pipe") return "Close the three streams of each Process and end it, and close each Pipe and Selector.";
  if (kind == "epoll" || kind == "eventfd") {
    return "Close each Selector, or the client or event loop that owns it, and share one instead.";
  }
  if (kind == "inotify") return "Close each WatchService, and share one instead.";
  return "Close each stream, channel and archive on every path, with try-with-resources.";
}

constexpr HandleRules kDescriptorRules{
    .subject = "File descriptor usage",
    .min_growth = kMinDescriptorGrowth,
    .limit_advice = "Raise ulimit -n (LimitNOFILE in systemd, --ulimit nofile in Docker), or keep fewer open at once.",
    .get_leak_advice = get_descriptor_leak_advice,
};

}  // namespace

extern constexpr ResourceDefinition kDescriptorResource{
    .resource = v1::RESOURCE_FILE_DESCRIPTORS,
    .display_name = "file descriptors",
    .count_unit = "descriptor",
    .get_usage = get_descriptor_count,
    .diagnose = [](const Evidence& evidence,
                   v1::Report& report) { diagnose_handles(evidence, kDescriptorRules, report); },
    .needs_heap_snapshot = false,
};

}  // namespace jvmwatch
