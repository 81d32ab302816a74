#pragma once

#include <bit>

#include "os/buffer.h"

namespace jvmwatch::heap {

// Unsigned integers, each in as many bits as `max_value` needs, which is at most 57. New elements are zero. A write
// must not be concurrent with any other access.
class PackedArray {
  static_assert(std::endian::native == std::endian::little);

 public:
  PackedArray() = default;
  explicit PackedArray(uint64_t max_value, size_t size = 0)
      : width_(std::bit_width(max_value | 1)), mask_((uint64_t{1} << width_) - 1) {
    resize(size);
  }

  size_t size() const { return size_; }

  uint64_t operator[](size_t index) const {
    uint64_t bits = 0;
    std::memcpy(&bits, get_address(index), sizeof bits);
    return bits >> index * width_ % 8 & mask_;
  }
  void prefetch(size_t index) const { __builtin_prefetch(get_address(index)); }

  void set(size_t index, uint64_t value) {
    uint64_t* word = &words_[index * width_ / 64];
    const unsigned shift = index * width_ % 64;
    word[0] = (word[0] & ~(mask_ << shift)) | value << shift;
    word[1] = (word[1] & ~(mask_ >> 1 >> (63 - shift))) | value >> 1 >> (63 - shift);
  }
  void push(uint64_t value) {
    resize(size_ + 1);
    set(size_ - 1, value);
  }

  // Moves the elements of `other`, which has the same width, behind up to 63 unspecified ones. Returns their index.
  size_t splice(PackedArray& other) {
    const size_t first = (size_ + 63) / 64 * 64;
    resize(first + other.size_);
    std::ranges::copy(other.words_, &words_[first * width_ / 64]);
    other.resize(0);
    return first;
  }

 private:
  const char* get_address(size_t index) const {
    return reinterpret_cast<const char*>(words_.begin()) + index * width_ / 8;
  }
  void resize(size_t size) {
    size_ = size;
    words_.resize(size * width_ / 64 + 2);
  }

  Buffer<uint64_t> words_;
  size_t size_ = 0;
  unsigned width_ = 0;
  uint64_t mask_ = 0;
};

}  // namespace jvmwatch::heap
