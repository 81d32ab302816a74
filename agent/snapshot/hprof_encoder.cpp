#include "agent/snapshot/hprof_encoder.h"

#include <sys/socket.h>

#include <cerrno>

#include "os/child_process.h"

namespace jvmwatch {
namespace {

constexpr size_t kRecordHeaderBytes = 9;

static_assert(std::endian::native == std::endian::little);

template <typename T>
void swap_byte_order(char* values, size_t bytes) {
  for (char* cursor = values; cursor < values + bytes; cursor += sizeof(T)) {
    T value;
    std::memcpy(&value, cursor, sizeof value);
    value = std::byteswap(value);
    std::memcpy(cursor, &value, sizeof value);
  }
}

}  // namespace

HprofEncoder::HprofEncoder(int descriptor, UnixTime time) : descriptor_(descriptor) {
  constexpr char kMagic[] = "JAVA PROFILE 1.0.2";
  write_values(kMagic, sizeof kMagic, 1);
  write_u4(sizeof(uint64_t));
  write_u8(time.time_since_epoch() / 1ms);
}

void HprofEncoder::start_record(heap::RecordTag tag, uint32_t body_bytes) {
  close_segment();
  write_u1(tag);
  write_u4(0);
  write_u4(body_bytes);
}

// A segment fits into the buffer, where its length can be set afterwards, unless it has a single record.
void HprofEncoder::start_heap_record(heap::HeapTag tag, uint64_t body_bytes) {
  const uint64_t bytes = 1 + body_bytes;
  if (!segment_start_ || size_ + bytes > kBufferBytes) {
    close_segment();
    flush();
    start_record(heap::kHeapDumpSegment, bytes);
    if (kRecordHeaderBytes + bytes <= kBufferBytes) segment_start_ = size_;
  }
  write_u1(tag);
}

void HprofEncoder::close_segment() {
  if (!segment_start_) return;
  const uint32_t length = std::byteswap(static_cast<uint32_t>(size_ - *segment_start_));
  std::memcpy(&buffer_[*segment_start_ - sizeof length], &length, sizeof length);
  segment_start_.reset();
}

uint64_t HprofEncoder::intern_string(std::string_view text) {
  const auto [entry, is_new] = string_ids_.try_emplace(std::string(text), string_ids_.size() + 1);
  if (is_new) {
    start_record(heap::kUtf8String, sizeof(uint64_t) + text.size());
    write_u8(entry->second);
    write_values(text.data(), text.size(), 1);
  }
  return entry->second;
}

void HprofEncoder::write_values(const void* values, uint64_t count, uint32_t value_bytes) {
  const uint64_t total_bytes = count * value_bytes;
  for (uint64_t offset = 0; offset < total_bytes;) {
    if (kBufferBytes - size_ < value_bytes) flush();
    const size_t bytes = std::min<uint64_t>(total_bytes - offset, (kBufferBytes - size_) & ~size_t{value_bytes - 1});
    char* output = &buffer_[size_];
    if (values == nullptr) {
      std::memset(output, 0, bytes);
    } else {
      std::memcpy(output, static_cast<const char*>(values) + offset, bytes);
      if (value_bytes == 2) swap_byte_order<uint16_t>(output, bytes);
      if (value_bytes == 4) swap_byte_order<uint32_t>(output, bytes);
      if (value_bytes == 8) swap_byte_order<uint64_t>(output, bytes);
    }
    size_ += bytes;
    offset += bytes;
  }
}

void HprofEncoder::flush() {
  for (size_t offset = 0; offset < size_;) {
    const ssize_t count = send(descriptor_, &buffer_[offset], size_ - offset, MSG_NOSIGNAL);
    // An exception would allocate with malloc.
    if (count < 0 && errno != EINTR)
      ChildProcess::exit_with_outcome(ChildProcess::Outcome::kFailed, "the client stopped reading the heap dump");
    if (count > 0) offset += count;
  }
  flushed_bytes_ += std::exchange(size_, 0);
}

uint64_t HprofEncoder::finish() {
  start_record(heap::kHeapDumpEnd, 0);
  flush();
  return flushed_bytes_;
}

}  // namespace jvmwatch
