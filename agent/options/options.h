#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "exporters/http/address.h"
#include "exporters/metrics/naming_scheme_id.h"

namespace jvmwatch {

enum class FailureAction { kReport, kExit };

// Governs the heap snapshots that nobody requested.
enum class SnapshotMode {
  kAuto,
  kOn,  // As kAuto, but also under a seccomp filter that is not known to allow fork
  kOff,
};

// When native allocations are sampled. The values equal those of v1::NativeSamplingRequest::Mode.
enum class NativeMode {
  kAuto,  // While native memory grows
  kOn,
  kOff,
};

// The agent's options. Defaults come from the table in options.cpp; an empty optional means `off`.
struct Options {
  std::optional<HostAndPort> listen_address;
  std::optional<std::string> web_config_path;
  std::optional<std::string> output_directory;
  uint64_t max_disk_bytes = 0;
  NamingScheme naming_scheme{};
  std::map<std::string, std::string> labels;
  std::optional<uint64_t> sampling_interval_bytes;  // 0 means `auto`
  FailureAction on_oom{};
  FailureAction on_thrash{};
  SnapshotMode snapshot_mode{};
  NativeMode native_mode{};
  std::optional<std::string> otlp_url;
  std::optional<std::string> mbeans_path;  // Empty for `on`
  std::optional<std::string> termination_log_path;
  bool is_json_log = false;
  bool should_serve_reports = false;
  bool is_pprof_enabled = false;
  bool is_strict = false;
  bool is_help_requested = false;
};

struct ParsedOptions {
  Options options;
  std::vector<std::string> errors;  // One line for each option that was ignored
};

ParsedOptions parse_options(std::string_view text);

// Returns the Markdown table for the `help` option and docs/options.md.
std::string format_option_table();

}  // namespace jvmwatch
