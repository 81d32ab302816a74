#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

namespace jvmwatch {

// Grows an anonymous mapping, or creates one if `start` is null. On failure, calls the new-handler or throws
// std::bad_alloc.
void* remap_pages(void* start, size_t old_bytes, size_t new_bytes);
// The size to which a mapping grows if it must have at least `min_bytes`.
size_t choose_mapping_bytes(size_t old_bytes, size_t min_bytes);
void unmap_pages(void* start, size_t bytes);
void disable_huge_pages(void* start, size_t bytes);

// Provides the memory of every Buffer, instead of anonymous mappings.
class PageSource {
 public:
  virtual ~PageSource() = default;

  // As remap_pages() and unmap_pages(). Both must be thread-safe.
  virtual void* remap(void* start, size_t old_bytes, size_t new_bytes) = 0;
  virtual void unmap(void* start, size_t bytes) = 0;
};

// Call while no Buffer exists. Null restores the default.
void set_page_source(PageSource* source);
void* remap_anonymous_pages(void* start, size_t old_bytes, size_t new_bytes);

// A vector for large arrays, backed by mmap. A page is committed on first write, growth copies nothing, and destruction
// returns the memory to the kernel. Elements that were never written are zero.
template <typename T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(size_t size) { resize(size); }
  Buffer(Buffer&& other) noexcept { swap(other); }

  // Disables huge pages, for a buffer in which few pages are written.
  static Buffer create_sparse(size_t size) {
    Buffer buffer(size);
    disable_huge_pages(buffer.begin_, buffer.capacity() * sizeof(T));
    return buffer;
  }

  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() { unmap_pages(begin_, capacity() * sizeof(T)); }

  void swap(Buffer& other) noexcept {
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
  }

  size_t size() const { return end_ - begin_; }
  bool empty() const { return end_ == begin_; }
  T* begin() const { return begin_; }
  T* end() const { return end_; }
  T& operator[](size_t index) const { return begin_[index]; }
  T& back() const { return end_[-1]; }

  [[gnu::always_inline]] void push(const T& value) {
    if (end_ == limit_) [[unlikely]] {
      grow(1);
    }
    *end_++ = value;
  }
  T pop() { return *--end_; }

  // Reserves `count` more elements and returns end(). Write through the result, then commit with set_end().
  T* reserve(size_t count) {
    if (static_cast<size_t>(limit_ - end_) < count) [[unlikely]] {
      grow(count);
    }
    return end_;
  }
  void set_end(T* end) { end_ = end; }

  void append(std::span<const T> values) { set_end(std::copy(values.begin(), values.end(), reserve(values.size()))); }
  void resize(size_t count) {
    if (count > size()) reserve(count - size());
    end_ = begin_ + count;
  }

 private:
  size_t capacity() const { return limit_ - begin_; }

  [[gnu::noinline]] void grow(size_t extra_count) {
    const size_t count = size();
    const size_t new_capacity =
        choose_mapping_bytes(capacity() * sizeof(T), std::max(count + extra_count, size_t{4096}) * sizeof(T)) /
        sizeof(T);
    begin_ = static_cast<T*>(remap_pages(begin_, capacity() * sizeof(T), new_capacity * sizeof(T)));
    end_ = begin_ + count;
    limit_ = begin_ + new_capacity;
  }

  T* begin_ = nullptr;
  T* end_ = nullptr;
  T* limit_ = nullptr;
};

inline uint64_t get_bit_mask(uint64_t index) { return uint64_t{1} << (index % 64); }

// std::popcount is a library call, unless the build drops support for x86-64 processors without POPCNT.
inline uint32_t count_bits(uint64_t word) {
  word -= word >> 1 & 0x5555555555555555;
  word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
  return ((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56;
}

// Thread-safe.
class Bitmap {
 public:
  Bitmap() = default;
  explicit Bitmap(uint64_t size) : words_(Buffer<uint64_t>::create_sparse(size / 64 + 1)) {}

  [[gnu::always_inline]] bool test(uint64_t index) const { return (get_word(index) & get_bit_mask(index)) != 0; }

  // Returns true if the bit was clear before this call.
  [[gnu::always_inline]] bool set(uint64_t index) {
    return (std::atomic_ref(words_[index / 64]).fetch_or(get_bit_mask(index)) & get_bit_mask(index)) == 0;
  }

  // The same, but quicker. No other thread may write at the same time.
  bool set_exclusively(uint64_t index) {
    const uint64_t word = get_word(index);
    if ((word & get_bit_mask(index)) != 0) return false;
    std::atomic_ref(words_[index / 64]).store(word | get_bit_mask(index), std::memory_order_relaxed);
    return true;
  }

  // Sets `bits` in the word that contains bit `index`.
  void set_word_bits(uint64_t index, uint64_t bits) { std::atomic_ref(words_[index / 64]).fetch_or(bits); }

  // Calls `visit` with the index of each set bit, in ascending order.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (uint64_t first = 0; first < get_word_count() * 64; first += 64) {
      for (uint64_t bits = get_word(first); bits != 0; bits &= bits - 1) visit(first + std::countr_zero(bits));
    }
  }

  void prefetch(uint64_t index) const { __builtin_prefetch(&words_[index / 64]); }
  size_t get_word_count() const { return words_.size(); }

  // Returns the 64-bit word that contains bit `index`.
  [[gnu::always_inline]] uint64_t get_word(uint64_t index) const {
    return std::atomic_ref(words_[index / 64]).load(std::memory_order_acquire);
  }

 private:
  Buffer<uint64_t> words_;
};

// A read-only multimap in compressed sparse row layout, for keys below `key_count`.
class CompactMultimap {
 public:
  CompactMultimap() = default;

  // `for_each_pair` calls its argument with every key and value. It is called twice.
  template <typename ForEachPair>
  CompactMultimap(size_t key_count, const ForEachPair& for_each_pair) : ends_(key_count + 1) {
    for_each_pair([&](uint32_t key, uint32_t) { ++ends_[key + 1]; });
    uint32_t total = 0;
    for (uint32_t& end : ends_) total += std::exchange(end, total);
    values_.resize(total);
    for_each_pair([&](uint32_t key, uint32_t value) { values_[ends_[key + 1]++] = value; });
  }

  std::span<uint32_t> operator[](uint32_t key) const {
    return {values_.begin() + ends_[key], values_.begin() + ends_[key + 1]};
  }
  std::span<uint32_t> get_values() const { return values_; }  // In the order of their keys
  void prefetch(uint32_t key) const { __builtin_prefetch(&ends_[key]); }

 private:
  Buffer<uint32_t> ends_;
  Buffer<uint32_t> values_;
};

}  // namespace jvmwatch
