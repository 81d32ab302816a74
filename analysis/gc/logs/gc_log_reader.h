#pragma once

#include <map>
#include <string>
#include <string_view>

#include "analysis/gc/logs/legacy_parser.h"
#include "analysis/gc/logs/log_report.h"
#include "analysis/gc/logs/unified_parser.h"

namespace jvmwatch::gc_logs {

// Analyzes GC logs of any JDK. Memory grows with the number of pauses and cycles, not with the number of lines.
class GcLogReader {
 public:
  explicit GcLogReader(const LogSelection& selection);
  GcLogReader(const GcLogReader&) = delete;

  // Files may come in any order. That order matters only among runs without wall-clock times.
  void start_file(std::string_view name);
  // `container` separates the output of JVMs that share a log.
  void add_line(const SourceLine& line, std::string_view container = {});
  // Returns whether the file had any GC output.
  bool finish_file();

  void add_note(std::string_view note);

  // Call once, after a file with GC output.
  v1::GcReport build_report() { return build_log_report(logs_, selection_); }

 private:
  struct Stream {
    Stream(ParsedLogs& logs, std::string_view container) : writer(logs, container) {}
    Stream(const Stream&) = delete;

    SpanWriter writer;
    UnifiedParser unified_parser{writer};
    LegacyParser legacy_parser{writer};
  };

  Stream& find_stream(std::string_view container);

  const LogSelection selection_;
  ParsedLogs logs_;
  std::map<std::string, Stream, std::less<>> streams_;  // Of the current file, by container
  size_t first_span_index_ = 0;                         // Of the current file
};

}  // namespace jvmwatch::gc_logs
