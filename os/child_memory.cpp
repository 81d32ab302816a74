// The agent's operator new. Like all of the agent's symbols it is hidden, so no other library is affected.
#include "os/child_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <new>

#include "os/workers.h"

namespace jvmwatch {
namespace {

// Small blocks go to per-size free lists; large blocks return their pages to the kernel.
class ChildAllocator {
 public:
  void* allocate(size_t bytes) {
    bytes = round_up(bytes);
    if (bytes > kMaxSmallBytes) return remap_pages(nullptr, 0, bytes);
    const std::lock_guard lock(lock_);
    if (void*& free_block = free_lists_[bytes / kGranuleBytes]; free_block != nullptr) {
      return std::exchange(free_block, *static_cast<void**>(free_block));
    }
    if (remaining_bytes_ < bytes) {
      next_ = static_cast<char*>(remap_pages(nullptr, 0, kChunkBytes));
      remaining_bytes_ = kChunkBytes;
    }
    remaining_bytes_ -= bytes;
    return std::exchange(next_, next_ + bytes);
  }

  // The block may also be one that the parent allocated with malloc, whose size is not rounded.
  void release(void* block, size_t bytes) {
    if (bytes > kMaxSmallBytes) {
      const uintptr_t page = getpagesize();
      const uintptr_t first = (reinterpret_cast<uintptr_t>(block) + page - 1) / page * page;
      const uintptr_t end = (reinterpret_cast<uintptr_t>(block) + bytes) / page * page;
      if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_DONTNEED);
    } else if (bytes >= kGranuleBytes) {
      const std::lock_guard lock(lock_);
      *static_cast<void**>(block) = std::exchange(free_lists_[bytes / kGranuleBytes], block);
    }
  }

 private:
  static constexpr size_t kGranuleBytes = 16;
  static constexpr size_t kMaxSmallBytes = 16384;
  static constexpr size_t kChunkBytes = 1 << 20;

  static size_t round_up(size_t bytes) {
    return std::max((bytes + kGranuleBytes - 1) / kGranuleBytes * kGranuleBytes, kGranuleBytes);
  }

  SpinLock lock_;
  char* next_ = nullptr;
  size_t remaining_bytes_ = 0;
  void* free_lists_[kMaxSmallBytes / kGranuleBytes + 1] = {};
};

ChildAllocator* child_allocator = nullptr;

}  // namespace

void install_child_allocator(void (*on_exhaustion)()) {
  std::set_new_handler(on_exhaustion);
  child_allocator = new (remap_pages(nullptr, 0, sizeof(ChildAllocator))) ChildAllocator;
}

}  // namespace jvmwatch

// The array and nothrow forms call these. Sanitizer builds keep their own operators, which check more.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
using jvmwatch::child_allocator;

void* operator new(size_t bytes) {
  if (child_allocator != nullptr) return child_allocator->allocate(bytes);
  void* block = std::malloc(std::max<size_t>(bytes, 1));
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept {
  if (child_allocator == nullptr) std::free(block);
}

void operator delete(void* block, size_t bytes) noexcept {
  if (child_allocator == nullptr) return std::free(block);
  if (block != nullptr) child_allocator->release(block, bytes);
}
#endif
