#include "agent/native/library_scan.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <string_view>

#include "os/import_table.h"

namespace jvmwatch {
namespace {

void* read_import_target(void** address) { return std::atomic_ref(*address).load(std::memory_order_relaxed); }

}  // namespace

LibraryScan::LibraryScan() {
  visit_loaded_libraries([&](const dl_phdr_info& info) {
    if (library_count_++ == 0) {
      load_count_ = info.dlpi_adds;
      unload_count_ = info.dlpi_subs;
    }
    return true;
  });
  // dladdr takes the lock that dlopen holds until its libraries are relocated and initialized.
  Dl_info unused;
  dladdr(reinterpret_cast<void*>(&read_import_target), &unused);
  for (size_t capacity = library_count_ + 16; libraries_.empty(); capacity *= 2) {
    libraries_.reserve(capacity);
    slots_.reserve(8 * capacity);
    if (try_read_libraries()) break;
    libraries_.clear();
    slots_.clear();
  }
}

// The loader appends new libraries. So those that preceded the scan come first, less any that were unloaded.
bool LibraryScan::is_relocated(const dl_phdr_info& info, size_t index) const {
  const uint64_t unloaded_count = info.dlpi_subs - unload_count_;
  return unloaded_count < library_count_ && index < library_count_ - unloaded_count;
}

// Returns false if a vector lacks the capacity.
bool LibraryScan::try_read_libraries() {
  bool has_capacity = true;
  const auto append = [&](auto& items, const auto& item) {
    has_capacity = has_capacity && items.size() < items.capacity();
    if (has_capacity) items.push_back(item);
  };
  visit_loaded_libraries([&](const dl_phdr_info& info) {
    const LoadedLibrary loaded(info);
    const size_t index = libraries_.size();
    Library library{.base = loaded.get_base(),
                    .range = {loaded.get_start(), loaded.get_end()},
                    .frame_table = loaded.find_segment(PT_GNU_EH_FRAME),
                    .defines_malloc = loaded.defines_symbol("malloc")};
    const std::string_view path = info.dlpi_name != nullptr ? info.dlpi_name : "";
    path.substr(path.rfind('/') + 1).copy(library.file_name.data(), NAME_MAX);
    append(libraries_, library);
    if (!is_relocated(info, index)) return has_capacity;
    loaded.visit_imports([&](const LoadedLibrary::Import& entry) {
      const HookedFunction* function = find_hooked_function(entry.name);
      const auto address = reinterpret_cast<uintptr_t>(entry.slot);
      if (function == nullptr || address % sizeof(void*) != 0 || !loaded.has_address(address, PF_W)) return;
      append(slots_, Slot{.library_index = index,
                          .function = function,
                          .address = entry.slot,
                          .kind = entry.kind,
                          .local_definition = entry.local_definition,
                          .target = read_import_target(entry.slot)});
    });
    return has_capacity;
  });
  return has_capacity;
}

void LibraryScan::write_slots(bool should_stay_writable) {
  const auto write_slot = [&](Slot& slot) {
    const ImportWriteOptions options{.expected_target = slot.target, .should_stay_writable = should_stay_writable};
    if (write_import(slot.address, slot.new_target, options)) slot.target = slot.new_target;
  };
  size_t index = 0;
  visit_loaded_libraries([&](const dl_phdr_info& info) {
    if (!is_relocated(info, index++)) return false;
    const uintptr_t start = LoadedLibrary(info).get_start();
    for (const bool releases_memory : {true, false}) {
      for (Slot& slot : slots_) {
        if (slot.new_target != nullptr && slot.function->releases_memory() == releases_memory &&
            libraries_[slot.library_index].range.start == start) {
          write_slot(slot);
        }
      }
    }
    return true;
  });
}

bool LibraryScan::is_current() const {
  bool is_unchanged = false;
  visit_loaded_libraries([&](const dl_phdr_info& info) {
    is_unchanged =
        info.dlpi_adds == load_count_ && info.dlpi_subs == unload_count_ &&
        std::ranges::all_of(slots_, [](const Slot& slot) { return read_import_target(slot.address) == slot.target; });
    return false;
  });
  return is_unchanged;
}

}  // namespace jvmwatch
