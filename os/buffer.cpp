#include "os/buffer.h"

#include <sys/mman.h>

#include <new>

namespace jvmwatch {
namespace {

// Huge pages save most page faults and TLB misses, and waste at most a fraction of a mapping of this size.
constexpr size_t kHugePageBytes = size_t{2} << 20;
constexpr size_t kMinHugeMappingBytes = 2 * kHugePageBytes;

PageSource* page_source = nullptr;

}  // namespace

void set_page_source(PageSource* source) { page_source = source; }

size_t choose_mapping_bytes(size_t old_bytes, size_t min_bytes) {
  // Unused capacity counts against RLIMIT_AS and RLIMIT_DATA.
  const size_t bytes = std::max(min_bytes, old_bytes + old_bytes / (old_bytes < kMinHugeMappingBytes ? 2 : 8));
  return bytes < kMinHugeMappingBytes ? bytes : (bytes + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
}

void* remap_pages(void* start, size_t old_bytes, size_t new_bytes) {
  return page_source != nullptr ? page_source->remap(start, old_bytes, new_bytes)
                                : remap_anonymous_pages(start, old_bytes, new_bytes);
}

void* remap_anonymous_pages(void* start, size_t old_bytes, size_t new_bytes) {
  // ThreadSanitizer does not see mremap, and would report reused addresses as data races.
#ifdef __SANITIZE_THREAD__
  constexpr bool kUseMremap = false;
#else
  constexpr bool kUseMremap = true;
#endif
  while (true) {
    const bool use_mremap = kUseMremap && start != nullptr;
    void* pages = use_mremap ? mremap(start, old_bytes, new_bytes, MREMAP_MAYMOVE)
                             : mmap(nullptr, new_bytes, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages != MAP_FAILED) {
      if (new_bytes >= kMinHugeMappingBytes) madvise(pages, new_bytes, MADV_HUGEPAGE);
      if (!use_mremap && start != nullptr) {
        std::memcpy(pages, start, old_bytes);
        munmap(start, old_bytes);
      }
      return pages;
    }
    const std::new_handler handler = std::get_new_handler();
    if (handler == nullptr) throw std::bad_alloc();
    handler();
  }
}

void disable_huge_pages(void* start, size_t bytes) { madvise(start, bytes, MADV_NOHUGEPAGE); }

void unmap_pages(void* start, size_t bytes) {
  if (start == nullptr) return;
  if (page_source != nullptr) return page_source->unmap(start, bytes);
  munmap(start, bytes);
}

}  // namespace jvmwatch
