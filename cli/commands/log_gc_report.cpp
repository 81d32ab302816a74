#include "cli/commands/log_gc_report.h"

#include <algorithm>
#include <filesystem>
#include <format>
#include <utility>

#include "analysis/gc/logs/gc_log_reader.h"
#include "base/error.h"
#include "cli/attach/target.h"
#include "cli/dumps/file_kinds.h"
#include "cli/logs/log_input.h"
#include "cli/output/console.h"

namespace jvmwatch {
namespace {

// Only the files' times can order runs whose lines have no dates. The result does not depend on the arguments' order.
void sort_by_modification_time(std::vector<std::string>& paths) {
  std::vector<std::pair<std::filesystem::file_time_type, std::string>> files;
  for (std::string& path : paths) {
    std::error_code ignored_error;
    const auto time = std::filesystem::last_write_time(path, ignored_error);
    files.emplace_back(time, std::move(path));
  }
  std::ranges::sort(files);
  std::ranges::transform(files, paths.begin(), [](const auto& file) { return file.second; });
}

// Returns an error message if the file has no GC output.
Result<> read_gc_log(const std::string& path, gc_logs::GcLogReader& reader) {
  LogInput input(path);
  const std::string& name = input.get_name();
  const bool is_empty = input.get_head().empty(), is_binary = input.get_head().contains('\0');
  const auto kind = describe_file_kind(input.get_head(), path, "gc");
  const bool is_other_kind = kind && !kind->starts_with("a GC log");
  // An application's output can have a thread dump or a crash message beside its GC lines, so text is read first.
  if (is_other_kind && is_binary) return make_error("{} is not a GC log, but {}", name, *kind);
  reader.start_file(name);
  input.read_lines([&](const LogLine& line) {
    reader.add_line({.text = line.text, .number = line.number, .is_terminated = line.is_terminated}, line.container);
  });
  if (input.is_truncated()) reader.add_note(std::format("{} is cut: its gzip stream ends early.", name));
  if (reader.finish_file()) return {};
  if (is_other_kind) return make_error("{} is not a GC log, but {}", name, *kind);
  if (is_empty) return make_error("{} is empty", name);
  return make_error(
      "{} is not a jvmwatch recording, and has no complete line of a GC log; the JVM writes one with "
      "-Xlog:gc*:file=gc.log, or on JDK 8 with -Xloggc:gc.log -XX:+PrintGCDetails",
      name);
}

}  // namespace

bool is_recording_target(const std::string& target) {
  if (target == "-") return false;
  std::error_code ignored_error;
  if (parse_target_pid(target) || std::filesystem::is_directory(target, ignored_error)) return true;
  // A segment starts with the tag of its format version, which is not a character of any text.
  return std::filesystem::is_regular_file(target, ignored_error) && LogInput(target).get_head().starts_with('\x08');
}

v1::GcReport analyze_gc_logs(std::vector<std::string> paths, size_t run_number, const TimeRange& range) {
  const Spinner spinner("reading the log");
  sort_by_modification_time(paths);
  gc_logs::GcLogReader reader({.run_number = run_number, .time_range = range});
  std::vector<std::string> errors;
  for (const std::string& path : paths) {
    if (const Result<> result = read_gc_log(path, reader); !result) errors.push_back(result.error());
  }
  if (errors.size() == paths.size()) throw_error("{}", errors.front());
  for (const std::string& error : errors) reader.add_note(std::format("Skipped a file: {}.", error));
  return reader.build_report();
}

}  // namespace jvmwatch
