#pragma once

#include <endian.h>

#include <algorithm>
#include <cstring>
#include <exception>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/heap/hprof/byte_source.h"

namespace jvmwatch::heap {

inline uint32_t load_big_endian32(const char* cursor) {
  uint32_t value = 0;
  std::memcpy(&value, cursor, sizeof value);
  return be32toh(value);
}

inline uint64_t load_big_endian_id(const char* cursor, uint32_t id_size) {
  if (id_size == 4) return load_big_endian32(cursor);
  uint64_t value = 0;
  std::memcpy(&value, cursor, sizeof value);
  return be64toh(value);
}

struct EndOfInput : std::exception {};

// A buffered sequential reader. A read past the end throws EndOfInput.
class Input {
 public:
  static constexpr size_t kMaxReadBytes = size_t{1} << 20;
  static constexpr size_t kChunkBytes = size_t{1} << 17;  // Small enough to stay in the CPU cache until it is parsed

  explicit Input(ByteSource& source) : source_(source) {}

  uint64_t get_offset() const { return end_offset_ - (end_ - next_); }
  bool is_at_end() { return next_ == end_ && !fill_buffer(1); }

  // Valid until the next call.
  const char* read_bytes(size_t count) {
    if (static_cast<size_t>(end_ - next_) < count && !fill_buffer(count)) [[unlikely]] {
      throw EndOfInput();
    }
    return std::exchange(next_, next_ + count);
  }

  // The next `count` bytes, or fewer at the end of the input. Valid until the next call.
  std::string_view peek_bytes(size_t count) {
    if (static_cast<size_t>(end_ - next_) < count) fill_buffer(count);
    return peek_buffered(count);
  }
  std::string_view peek_buffered(uint64_t max_count) const {
    return {next_, std::min<uint64_t>(end_ - next_, max_count)};
  }

  uint8_t peek_u1() {
    read_bytes(1);
    return *--next_;
  }

  void skip(uint64_t count) {
    if (const size_t buffered = end_ - next_; count > buffered) [[unlikely]] {
      // Reads the last skipped byte to detect truncation.
      end_offset_ += count - buffered - 1;
      next_ = end_;
      count = 1;
    }
    read_bytes(count);
  }

  uint8_t read_u1() { return *read_bytes(1); }
  uint16_t read_u2() {
    const uint16_t high = read_u1();
    return high << 8 | read_u1();
  }
  uint32_t read_u4() { return load_big_endian32(read_bytes(4)); }
  uint64_t read_id() { return load_big_endian_id(read_bytes(id_size), id_size); }

  uint32_t id_size = 8;

 private:
  [[gnu::noinline]] bool fill_buffer(size_t count) {
    const size_t kept_bytes = end_ - next_;
    if (kept_bytes != 0) std::memmove(buffer_.data(), next_, kept_bytes);
    buffer_.resize(std::max({buffer_.size(), count, kChunkBytes}));
    const size_t read_count = source_.read(end_offset_, std::span(buffer_).subspan(kept_bytes));
    end_offset_ += read_count;
    next_ = buffer_.data();
    end_ = next_ + kept_bytes + read_count;
    return kept_bytes + read_count >= count;
  }

  ByteSource& source_;
  std::vector<char> buffer_;
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  uint64_t end_offset_ = 0;
};

}  // namespace jvmwatch::heap
