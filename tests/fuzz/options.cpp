#include "agent/options/options.h"

#include <cstdint>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // Invalid options are reported in the result, so nothing may be thrown.
  jvmwatch::parse_options({reinterpret_cast<const char*>(data), size});
  return 0;
}
