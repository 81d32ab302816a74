// The JVM's output contains application-defined names, so any input must parse without an exception.
#include "analysis/flags/flag_table.h"
#include "analysis/threads/thread_dump_parser.h"
#include "analysis/threads/thread_groups.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  jvmwatch::group_threads(jvmwatch::parse_thread_dump(text));
  jvmwatch::FlagTable(text, text).add_hidden_flags(text);
  return 0;
}
