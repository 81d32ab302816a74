#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "analysis/threads/parsed_dump.h"
#include "base/error.h"

namespace jvmwatch {

// Parses the value of "threadDump" in the output of "Thread.dump_to_file -format=json".
class JsonDumpParser {
 public:
  JsonDumpParser();
  ~JsonDumpParser();

  // Returns whether the value is complete, or the syntax error. Ignores the text after the value.
  Result<bool> add_text(std::string_view text);

  // Call once the value is complete. Adds the threads and the pid to `dump`, and returns its time and runtime version.
  std::pair<std::string, std::string> read_dump(ParsedDump& dump, StackPool& stacks);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace jvmwatch
