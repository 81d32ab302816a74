#include <stdexcept>

#include "exporters/text/event_text.h"
#include "storage/segment_reader.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    jvmwatch::RecordingSummary summary;
    jvmwatch::read_segment({reinterpret_cast<const char*>(data), size}, jvmwatch::format_event, summary);
    return 0;
  } catch (const std::runtime_error&) {
    return 0;  // Invalid input is expected to throw
  }
}
