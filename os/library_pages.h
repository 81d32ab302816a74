#pragma once

namespace jvmwatch {

// Unmaps the resident read-only data of the shared library that contains this function, above all its relocations,
// which only the loader reads. The kernel maps a page again on its next access.
void release_read_only_pages() noexcept;

}  // namespace jvmwatch
