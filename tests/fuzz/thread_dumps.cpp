// Any log must parse, compare and format without an exception.
#include <cstdint>
#include <string_view>
#include <utility>

#include "analysis/threads/dump_series.h"
#include "analysis/threads/thread_dump_parser.h"
#include "base/text.h"
#include "exporters/text/thread_text.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  jvmwatch::DumpCollection collection;
  jvmwatch::ThreadDumpParser parser({.path = "fuzz"}, collection);
  for (size_t number = 0; const std::string_view line : jvmwatch::split(text, '\n')) parser.add_line(line, ++number);
  parser.finish_dump();
  if (collection.dumps.empty()) return 0;
  jvmwatch::format_thread_dump(jvmwatch::analyze_thread_dumps(std::move(collection.dumps)), true, {});
  return 0;
}
