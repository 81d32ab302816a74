#pragma once

#include <string_view>

#include "analysis/gc/logs/decorators.h"
#include "analysis/gc/logs/span_writer.h"

namespace jvmwatch::gc_logs {

// Parses the unified logging of JDK 9 and later, with any decorators.
class UnifiedParser {
 public:
  explicit UnifiedParser(SpanWriter& writer) : writer_(writer) {}

  // Returns false if `source` is not a GC or safepoint line of unified logging.
  bool add_line(const SourceLine& source);

 private:
  // Each returns false if it does not understand the message.
  bool parse_collection_message(const DecoratedLine& line);
  bool parse_pause(const DecoratedLine& line, std::string_view text);
  bool parse_z_cycle(const DecoratedLine& line, std::string_view text);
  bool parse_pool(int64_t gc_id, std::string_view text);
  bool parse_phase(const DecoratedLine& line, std::string_view generation, std::string_view text);
  bool parse_other_message(const DecoratedLine& line);
  bool parse_heap_configuration(std::string_view message);

  SpanWriter& writer_;
  DecoratorParser decorator_parser_;
  int64_t region_count_ = 0;  // Of G1, before the current pause. Zero if its eden line was not read
};

}  // namespace jvmwatch::gc_logs
