#pragma once

#include <string>
#include <string_view>

#include "analysis/gc/logs/span_writer.h"

namespace jvmwatch::gc_logs {

// A line of unified logging. Any decorator may be absent.
struct DecoratedLine {
  Timestamp timestamp;
  int64_t pid = 0;
  std::string_view level, tags;
  int64_t gc_id = kUnknown;  // From "GC(n) "
  std::string_view message;  // After the id and one space
};

class DecoratorParser {
 public:
  // Parses the decorators and the id at the start of `text`.
  DecoratedLine parse_line(std::string_view text);

 private:
  // Most lines of a pause have the same time decorators, which are the slowest to parse.
  std::string last_time_text_;
  Timestamp last_timestamp_;
};

// Returns the index at which a line of unified GC logging starts after other text, such as an unterminated line of
// the application, or npos.
size_t find_embedded_line(std::string_view text);

}  // namespace jvmwatch::gc_logs
