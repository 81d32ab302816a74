#pragma once

#include <bit>
#include <optional>
#include <string>
#include <unordered_map>

#include "analysis/heap/hprof/format.h"
#include "base/time.h"
#include "base/units.h"
#include "os/buffer.h"

namespace jvmwatch {

// Writes HPROF records with 8-byte ids to a socket. For a child process: it exits if a write fails.
class HprofEncoder {
 public:
  // Includes the tag. A segment's length has 32 bits, and no heap record may span two segments.
  static constexpr uint64_t kMaxHeapRecordBytes = UINT32_MAX;

  HprofEncoder(int descriptor, UnixTime time);

  // The caller then writes exactly `body_bytes`.
  void start_record(heap::RecordTag tag, uint32_t body_bytes);
  void start_heap_record(heap::HeapTag tag, uint64_t body_bytes);

  // Returns the id of `text`, and writes its record at the first call. Call only between records.
  uint64_t intern_string(std::string_view text);

  void write_u1(uint8_t value) { write_big_endian(value); }
  void write_u2(uint16_t value) { write_big_endian(value); }
  void write_u4(uint32_t value) { write_big_endian(value); }
  void write_u8(uint64_t value) { write_big_endian(value); }

  // Writes `count` values of `value_bytes` each from `values`, or zeros if that is null.
  void write_values(const void* values, uint64_t count, uint32_t value_bytes);

  // Ends the dump, and returns its size.
  uint64_t finish();

 private:
  static constexpr size_t kBufferBytes = kMiB;

  template <typename T>
  void write_big_endian(T value) {
    if (kBufferBytes - size_ < sizeof value) [[unlikely]] {
      flush();
    }
    value = std::byteswap(value);
    std::memcpy(&buffer_[size_], &value, sizeof value);
    size_ += sizeof value;
  }
  void close_segment();
  void flush();

  const int descriptor_;
  Buffer<char> buffer_{kBufferBytes};
  size_t size_ = 0;
  uint64_t flushed_bytes_ = 0;
  std::optional<size_t> segment_start_;  // In `buffer_`, of the body of the segment whose length is not yet written
  std::unordered_map<std::string, uint64_t> string_ids_;
};

}  // namespace jvmwatch
