// Any text must give a report or a clear error. A form feed starts another file.
#include <stdexcept>

#include "analysis/gc/logs/gc_log_reader.h"
#include "base/text.h"
#include "cli/logs/log_lines.h"
#include "exporters/text/gc_text.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jvmwatch;
  gc_logs::LogSelection selection;
  if (size % 4 == 0) selection.time_range.since = Duration(1s);
  gc_logs::GcLogReader reader(selection);
  const auto add_line = [&](const LogLine& line) {
    reader.add_line({.text = line.text, .number = line.number, .is_terminated = line.is_terminated}, line.container);
  };
  try {
    bool has_gc_output = false;
    for (const std::string_view file : split({reinterpret_cast<const char*>(data), size}, '\f')) {
      reader.start_file("gc.log");
      LogLineSplitter splitter(add_line, {});
      splitter.add_bytes(file);
      splitter.finish();
      has_gc_output = reader.finish_file() || has_gc_output;
    }
    if (has_gc_output) format_gc_report(reader.build_report(), {});
  } catch (const std::runtime_error&) {
    return 0;
  }
  return 0;
}
