#pragma once

#include "agent/hotspot/object_layout.h"

namespace jvmwatch {

// Reads HotSpot's UNSIGNED5 integers, in which one of the top 64 byte values means that more bytes follow.
struct CompressedStream {
  uintptr_t cursor;
  bool excludes_zero_byte;  // From JDK 20 on

  uint8_t read_byte() { return read_memory<uint8_t>(cursor++); }

  uint32_t read_unsigned() {
    uint32_t value = 0;
    for (int shift = 0; shift <= 24; shift += 6) {
      const uint32_t byte = read_byte();
      value += (byte - (excludes_zero_byte ? 1 : 0)) << shift;
      if (byte < 192) break;
    }
    return value;
  }

  int32_t read_signed() {
    const uint32_t zigzag = read_unsigned();
    return static_cast<int32_t>(zigzag >> 1 ^ -(zigzag & 1));
  }
};

}  // namespace jvmwatch
