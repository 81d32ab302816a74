#pragma once

#include <cstdint>

// The variable-length encodings in ObjectRecords::directory.
namespace jvmwatch::heap {

inline uint8_t* write_varint(uint8_t* cursor, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *cursor++ = value | 0x80;
  *cursor++ = value;
  return cursor;
}

inline uint64_t read_varint(const uint8_t*& cursor) {
  uint64_t value = *cursor++;
  if (value < 0x80) return value;
  value &= 0x7F;
  for (int shift = 7;; shift += 7) {
    const uint64_t byte = *cursor++;
    value |= (byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
}

// The result is small for nearby, aligned addresses, and 0 only for equal ones.
inline uint64_t encode_address_delta(uint64_t from, uint64_t to) {
  const auto delta = static_cast<int64_t>(to - from);
  const uint64_t magnitude = delta < 0 ? from - to : to - from;
  return (magnitude % 8 == 0 ? magnitude / 8 << 2 : magnitude << 2 | 2) | (delta < 0 ? 1 : 0);
}

inline uint64_t decode_address_delta(uint64_t from, uint64_t code) {
  const uint64_t magnitude = code >> 2 << ((code & 2) != 0 ? 0 : 3);
  return (code & 1) != 0 ? from - magnitude : from + magnitude;
}

}  // namespace jvmwatch::heap
