#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "agent/hotspot/method_metadata.h"

namespace jvmwatch {

// Copies of the names of Java methods, which outlive their classes. Append-only and bounded. intern_names() takes no
// lock and does not allocate.
class MethodNameTable {
 public:
  static constexpr size_t kMaxTextBytes = size_t{2} << 20;

  // Returns the same ID for equal names, or nothing if the table is full.
  std::optional<uint16_t> intern_names(const MethodMetadata::Names& names);
  MethodMetadata::Names get_names(uint16_t id) const;

 private:
  static constexpr size_t kSlotCount = 32768;

  // Precedes the three names in `text_`.
  struct Header {
    std::array<uint8_t, 3> lengths;
    bool is_native;
  };

  std::optional<uint32_t> append_names(const MethodMetadata::Names& names);

  // An ID is an index. A value is the offset of the text plus 1, or 0.
  std::array<std::atomic<uint32_t>, kSlotCount> slots_{};
  std::atomic<uint32_t> used_bytes_ = 0;
  const std::unique_ptr<std::array<char, kMaxTextBytes>> text_ =
      std::make_unique_for_overwrite<std::array<char, kMaxTextBytes>>();
};

}  // namespace jvmwatch
