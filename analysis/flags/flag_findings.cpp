#include "analysis/flags/flag_findings.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "base/units.h"
#include "proto/finding_list.h"

namespace jvmwatch {
namespace {

// Metaspace, compiled code, stacks and GC data structures of an idle JVM.
constexpr double kMinNonHeapBytes = 24 * kMiB;

constexpr char kContainerLimitIgnored[] = "limit_missed";
constexpr char kImplicitSerialGc[] = "serial_by_accident";

class FlagChecker {
 public:
  FlagChecker(const FlagTable& flags, const HostEnvironment& host)
      : flags_(flags),
        host_(host),
        limit_bytes_(host.cgroup.memory_limit_bytes),
        max_heap_bytes_(flags.get_number("MaxHeapSize").value_or(0)),
        non_heap_bytes_(host.non_heap_bytes.value_or(kMinNonHeapBytes)) {}

  std::vector<v1::Finding> run_checks() {
    if (limit_bytes_) {
      check_ignored_limit();
      check_total_memory();
      check_unused_limit();
    }
    check_collector();
    check_compressed_pointers();
    if (host_.heap_dump) check_heap_dump(*host_.heap_dump);
    return findings_.take();
  }

 private:
  bool is_heap_sized_by_jvm() const {
    return !flags_.is_set_by_user("MaxHeapSize") && !flags_.is_set_by_user("MaxRAM");
  }

  // The maximum heap that the JVM would derive from the container's limit. MinRAMPercentage applies to small limits.
  double compute_default_heap_bytes() const {
    const double default_bytes = *limit_bytes_ * flags_.get_number("MaxRAMPercentage").value_or(25) / 100;
    const double small_limit_bytes = *limit_bytes_ * flags_.get_number("MinRAMPercentage").value_or(50) / 100;
    const double initial_bytes =
        flags_.is_set_by_user("InitialHeapSize") ? flags_.get_number("InitialHeapSize").value_or(0) : 0;
    return std::max({default_bytes, std::min(small_limit_bytes, 128.0 * kMiB), initial_bytes});
  }

  void check_ignored_limit() {
    if (*limit_bytes_ >= host_.cgroup.host_memory_bytes.value_or(INT64_MAX)) return;
    const bool is_support_disabled = flags_.get_value("UseContainerSupport") == "false";
    const bool is_sized_from_host =
        is_heap_sized_by_jvm() && max_heap_bytes_ > 1.1 * compute_default_heap_bytes() + 32 * kMiB;
    if (!is_support_disabled && !is_sized_from_host) return;
    const std::string evidence =
        is_support_disabled ? std::format(
                                  "-XX:-UseContainerSupport hides the container's limit of {} from the JVM, whose heap "
                                  "may grow to {}.",
                                  format_bytes(*limit_bytes_), format_bytes(max_heap_bytes_))
                            : std::format(
                                  "The JVM chose a heap of up to {}; from the container's limit of {} it would have "
                                  "chosen {}.",
                                  format_bytes(max_heap_bytes_), format_bytes(*limit_bytes_),
                                  format_bytes(compute_default_heap_bytes()));
    findings_.add(kContainerLimitIgnored,
                  max_heap_bytes_ + non_heap_bytes_ > *limit_bytes_ ? v1::SEVERITY_CRITICAL : v1::SEVERITY_WARNING,
                  "The JVM ignores its container's memory limit", evidence,
                  is_support_disabled
                      ? "Remove -XX:-UseContainerSupport."
                      : "Set -Xmx explicitly, or upgrade to a JDK release that reads this host's cgroups.");
  }

  void check_total_memory() {
    if (max_heap_bytes_ + non_heap_bytes_ > *limit_bytes_) {
      const double suggested_heap_bytes = std::min(*limit_bytes_ - 1.25 * non_heap_bytes_, 0.75 * *limit_bytes_);
      const std::string suggested_limit = "the limit above " + format_bytes(max_heap_bytes_ + 1.25 * non_heap_bytes_);
      findings_.add("memory_over_limit", v1::SEVERITY_CRITICAL, "Heap plus non-heap exceeds the container's limit",
                    std::format("Maximum heap {} + {}{} outside the heap = {}, against a limit of {}. The kernel will "
                                "kill the process before any OutOfMemoryError, with or without a leak.",
                                format_bytes(max_heap_bytes_), host_.non_heap_bytes ? "" : "at least ",
                                format_bytes(non_heap_bytes_), format_bytes(max_heap_bytes_ + non_heap_bytes_),
                                format_bytes(*limit_bytes_)),
                    suggested_heap_bytes < 16 * kMiB
                        ? std::format("Raise {}.", suggested_limit)
                        : std::format("Set -Xmx{}m, or raise {}.", static_cast<int64_t>(suggested_heap_bytes / kMiB),
                                      suggested_limit));
      return;
    }
    double total_bytes = max_heap_bytes_;
    std::string terms = "Maximum heap " + format_bytes(max_heap_bytes_);
    for (const char* name : {"MaxDirectMemorySize", "MaxMetaspaceSize"}) {
      if (!flags_.is_set_by_user(name)) continue;
      total_bytes += flags_.get_number(name).value_or(0);
      terms += std::format(" + {} {}", name, format_bytes(flags_.get_number(name).value_or(0)));
    }
    if (total_bytes <= *limit_bytes_) return;
    findings_.add(
        "caps_over_limit", v1::SEVERITY_WARNING, "The JVM's own limits add up to more than the container's",
        std::format("{} = {}, against a limit of {}.", terms, format_bytes(total_bytes), format_bytes(*limit_bytes_)),
        "Lower them, so that exhaustion causes an OutOfMemoryError with a report instead of a silent kill.");
  }

  void check_unused_limit() {
    const bool is_default = is_heap_sized_by_jvm() && !flags_.is_set_by_user("MaxRAMPercentage");
    const bool is_host_limit = *limit_bytes_ >= host_.cgroup.host_memory_bytes.value_or(INT64_MAX);
    if (!is_default || is_host_limit || *limit_bytes_ < kGiB ||
        max_heap_bytes_ + non_heap_bytes_ > 0.5 * *limit_bytes_) {
      return;
    }
    findings_.add("limit_unused", v1::SEVERITY_NOTE, "The heap can use little of the container's memory",
                  std::format("The default maximum heap is {} of the {} limit.", format_bytes(max_heap_bytes_),
                              format_bytes(*limit_bytes_)),
                  "If the JVM is the only process in its container, set -XX:MaxRAMPercentage=70.");
  }

  void check_collector() {
    // JDK 8 falls back to the serial collector without setting its flag.
    for (const char* collector_flag : {"UseG1GC", "UseParallelGC", "UseParallelOldGC", "UseConcMarkSweepGC",
                                       "UseParNewGC", "UseZGC", "UseShenandoahGC", "UseEpsilonGC"}) {
      if (flags_.is_enabled(collector_flag)) return;
    }
    if (!flags_.has_flag("UseSerialGC") || flags_.is_set_by_user("UseSerialGC")) return;
    findings_.add(kImplicitSerialGc, max_heap_bytes_ > 512 * kMiB ? v1::SEVERITY_WARNING : v1::SEVERITY_NOTE,
                  "The Serial collector runs because no collector was selected",
                  std::format("The JVM falls back to it when it detects fewer than 2 processors or less than 1792 MiB. "
                              "One thread then collects all {} of heap while the application is paused.",
                              format_bytes(max_heap_bytes_)),
                  "Select -XX:+UseG1GC for short pauses, -XX:+UseParallelGC for throughput, or -XX:+UseSerialGC to "
                  "keep it.");
  }

  void check_compressed_pointers() {
    const bool is_just_over_limit = max_heap_bytes_ >= 32 * kGiB - 32 * kMiB && max_heap_bytes_ < 40 * kGiB;
    if (!is_just_over_limit || flags_.get_value("UseCompressedOops") != "false" || flags_.is_enabled("UseZGC")) return;
    findings_.add("compressed_pointers_lost", v1::SEVERITY_WARNING,
                  "The heap is slightly too large for 4-byte references",
                  std::format("At {} every reference takes 8 bytes, so the heap may hold fewer objects than one of "
                              "31 GiB.",
                              format_bytes(max_heap_bytes_)),
                  "Set -Xmx31g.");
  }

  void check_heap_dump(const HeapDumpTarget& dump) {
    const std::string file = to_valid_utf8(dump.file);
    const auto add_failure = [&](const std::string& evidence, const char* advice) {
      findings_.add("heap_dump_will_fail", v1::SEVERITY_WARNING, "The heap dump will fail", evidence, advice);
    };
    // A dump of a full heap is about as large as the heap, and gzip reduces it to about a quarter.
    const double dump_bytes =
        flags_.get_number("HeapDumpGzipLevel").value_or(0) > 0 ? max_heap_bytes_ / 4 : max_heap_bytes_;
    if (!dump.directory_exists) {
      add_failure(std::format("The directory of {} does not exist, and the JVM will not create it.", file),
                  "Create the directory, or change -XX:HeapDumpPath.");
    } else if (dump.exists) {
      add_failure(std::format("{} exists, and the JVM will not replace it.", file),
                  "Move the old dump, and set a unique -XX:HeapDumpPath at each start.");
    } else if (!dump.is_directory_writable) {
      add_failure(std::format("The JVM may not create {}.", file), "Point -XX:HeapDumpPath at a writable volume.");
    } else if (dump.free_bytes && *dump.free_bytes < dump_bytes) {
      add_failure(std::format("{} will take about {}, and its volume has {} free.", file, format_bytes(dump_bytes),
                              format_bytes(*dump.free_bytes)),
                  "Point -XX:HeapDumpPath at a larger volume; the attempt would fill this one.");
    } else if (dump.is_on_tmpfs && limit_bytes_ && max_heap_bytes_ + non_heap_bytes_ + dump_bytes > *limit_bytes_) {
      add_failure(
          std::format(
              "{} is on tmpfs, so its {} count against the container's limit of {}, in addition to a full heap.", file,
              format_bytes(dump_bytes), format_bytes(*limit_bytes_)),
          "Point -XX:HeapDumpPath at a volume on disk.");
    } else if (dump.is_name_reused) {
      findings_.add("heap_dump_name_repeats", v1::SEVERITY_NOTE, "Only the first heap dump will be written",
                    std::format("Every start names its dump {}, and the JVM will not replace a file.", file),
                    "Set a unique -XX:HeapDumpPath at each start.");
    }
  }

  const FlagTable& flags_;
  const HostEnvironment& host_;
  std::optional<double> limit_bytes_;
  double max_heap_bytes_, non_heap_bytes_;
  FindingList findings_;
};

}  // namespace

std::optional<HeapDumpSettings> get_heap_dump_settings(const FlagTable& flags, int jdk_version) {
  if (!flags.is_enabled("HeapDumpOnOutOfMemoryError")) return std::nullopt;
  return HeapDumpSettings{std::string(flags.get_value("HeapDumpPath")),
                          flags.get_number("HeapDumpGzipLevel").value_or(0) > 0, jdk_version};
}

std::vector<v1::Finding> find_flag_problems(const FlagTable& flags, const HostEnvironment& host) {
  return FlagChecker(flags, host).run_checks();
}

}  // namespace jvmwatch
