#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <utility>

#include "analysis/crash/crash_log.h"
#include "analysis/jvm/log_text.h"

namespace jvmwatch {

// Finds HotSpot's crash logs, whole or truncated, among the lines of a file.
class CrashLogParser {
 public:
  static constexpr size_t kMaxLogs = 1000;

  explicit CrashLogParser(std::string path) : path_(std::move(path)) {}

  void add_line(std::string_view line);

  // The last kMaxLogs, in the order of the file.
  std::deque<CrashLog> take_logs() { return std::move(logs_); }

 private:
  enum class Section { kNone, kHeader, kBody, kFrames, kJavaThreads, kEnvironment };

  void read_header_line(std::string_view text, CrashLog& log);
  void read_body_line(std::string_view text, CrashLog& log);

  const std::string path_;
  std::deque<CrashLog> logs_;
  LinePrefix prefix_;
  Section section_ = Section::kNone;
  std::string previous_line_;  // In the header. In the body, only a label whose value is on the next line
};

}  // namespace jvmwatch
