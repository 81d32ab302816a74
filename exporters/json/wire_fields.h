#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/error.h"

namespace jvmwatch {

enum class WireType { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

struct WireField {
  uint32_t number = 0;
  WireType type{};
  uint64_t bits = 0;       // Unless `type` is kBytes
  std::string_view bytes;  // If `type` is kBytes
};

// Iterates over a serialized protobuf message without its generated class. Throws if the message is malformed.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  bool is_at_end() const { return rest_.empty(); }

  WireField read_field() {
    const uint64_t tag = read_varint();
    WireField field = read_value(static_cast<WireType>(tag & 7));
    field.number = static_cast<uint32_t>(tag >> 3);
    return field;
  }

  // For the elements of a packed field, which have no tags.
  WireField read_value(WireType type) {
    WireField field{.type = type};
    if (type == WireType::kVarint) {
      field.bits = read_varint();
    } else if (type == WireType::kBytes) {
      field.bytes = read_bytes(read_varint());
    } else if (type == WireType::kFixed64 || type == WireType::kFixed32) {
      static_assert(std::endian::native == std::endian::little);
      const std::string_view bytes = read_bytes(type == WireType::kFixed64 ? 8 : 4);
      std::memcpy(&field.bits, bytes.data(), bytes.size());
    } else {
      throw_malformed();
    }
    return field;
  }

 private:
  [[noreturn, gnu::noinline]] void throw_malformed() const {
    throw_error("malformed protobuf field, {} bytes before the end", rest_.size());
  }

  // CodedInputStream makes a call for each value over one byte, which is too slow for `events --json`.
  uint64_t read_varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    throw_malformed();
  }

  std::string_view read_bytes(uint64_t size) {
    if (size > rest_.size()) throw_malformed();
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

  std::string_view rest_;
};

}  // namespace jvmwatch
