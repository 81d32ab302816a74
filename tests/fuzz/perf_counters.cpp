#include "analysis/jvm/perf_counters.h"

#include <stdexcept>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    const jvmwatch::PerfCounters counters({reinterpret_cast<const char*>(data), size});
    for (const char* name : {"", "a"}) {
      counters.get_number(name);
      counters.get_string(name);
    }
    return 0;
  } catch (const std::runtime_error&) {
    return 0;  // Malformed input must throw, not crash
  }
}
