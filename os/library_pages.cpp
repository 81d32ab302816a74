#include "os/library_pages.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <span>

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker defines the name
extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

namespace jvmwatch {

void release_read_only_pages() noexcept {
  const auto base = reinterpret_cast<uintptr_t>(&__ehdr_start);
  const uintptr_t page_mask = ~static_cast<uintptr_t>(getpagesize() - 1);
  const auto* headers = reinterpret_cast<const ElfW(Phdr)*>(base + __ehdr_start.e_phoff);
  for (const auto& segment : std::span(headers, __ehdr_start.e_phnum)) {
    // Code is excluded, because a debugger's breakpoints are in private copies of its pages.
    if (segment.p_type != PT_LOAD || (segment.p_flags & (PF_W | PF_X)) != 0) continue;
    const uintptr_t start = (base + segment.p_vaddr + ~page_mask) & page_mask;
    const uintptr_t end = (base + segment.p_vaddr + segment.p_filesz) & page_mask;
    if (start < end) madvise(reinterpret_cast<void*>(start), end - start, MADV_DONTNEED);
  }
}

}  // namespace jvmwatch
