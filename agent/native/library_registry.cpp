#include "agent/native/library_registry.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "agent/sampling/frame_resolver.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

KnownLibrary create_known_library(const LibraryScan::Library& scanned) {
  KnownLibrary library{.file_name = to_valid_utf8(scanned.file_name.data()),
                       .base = scanned.base,
                       .range = scanned.range,
                       .frame_table = scanned.frame_table,
                       .defines_malloc = scanned.defines_malloc};
  library.is_libc = library.file_name.starts_with("libc.") || library.file_name.starts_with("ld-musl");
  library.is_loader = !library.is_libc && library.contains(getauxval(AT_BASE));
  library.is_agent = library.contains(reinterpret_cast<uintptr_t>(&create_known_library));
  return library;
}

// Omits the parameters, which can be longer than a line.
std::string demangle_function_name(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  if (demangled == nullptr) return symbol;
  const std::string_view name = demangled.get();
  int depth = 0;
  for (size_t index = name.rfind(')'); index < name.size(); --index) {
    depth += (name[index] == ')' ? 1 : 0) - (name[index] == '(' ? 1 : 0);
    if (depth == 0) return std::string(name.substr(0, index));
  }
  return std::string(name);
}

// dladdr returns a pointer into the library, which another thread may unload. Returns an empty string if it did.
std::string read_symbol_name(uintptr_t library_start, const char* symbol) {
  constexpr size_t kMaxSymbolBytes = 1024;
  std::array<char, kMaxSymbolBytes> name{};
  visit_loaded_libraries([&](const dl_phdr_info& info) {
    const LoadedLibrary library(info);
    if (library.get_start() != library_start) return true;
    for (size_t i = 0; i + 1 < name.size() && library.has_address(reinterpret_cast<uintptr_t>(symbol + i), PF_R); ++i) {
      name[i] = symbol[i];
      if (name[i] == '\0') break;
    }
    return false;
  });
  return name.data();
}

}  // namespace

bool KnownLibrary::is_forwarder() const {
  return is_libc || is_interposer || defines_malloc || file_name.starts_with("libstdc++") ||
         file_name.starts_with("libc++");
}

std::vector<KnownLibrary*> LibraryRegistry::update(std::span<const LibraryScan::Library> libraries, MutatorTime now,
                                                   const std::function<void(const KnownLibrary&)>& on_added) {
  constexpr ptrdiff_t kMaxUnloadedCount = 256;
  std::vector<KnownLibrary*> entries;
  for (const LibraryScan::Library& scanned : libraries) {
    auto entry = std::ranges::find_if(libraries_, [&](const KnownLibrary& known) {
      return known.is_loaded() && known.range.start == scanned.range.start && known.range.end == scanned.range.end &&
             known.file_name == to_valid_utf8(scanned.file_name.data());
    });
    if (entry == libraries_.end()) {
      entry = libraries_.insert(entry, create_known_library(scanned));
      on_added(*entry);
    }
    entries.push_back(&*entry);
  }
  for (KnownLibrary& library : libraries_) {
    if (!library.is_loaded() || std::ranges::contains(entries, &library)) continue;
    library.unload_time = now;
    function_names_.clear();
  }
  ptrdiff_t excess_count = std::ssize(libraries_) - std::ssize(entries) - kMaxUnloadedCount;
  libraries_.remove_if([&](const KnownLibrary& library) { return !library.is_loaded() && excess_count-- > 0; });
  return entries;
}

const KnownLibrary* LibraryRegistry::find_library(uintptr_t address, MutatorTime time) const {
  const auto found = std::ranges::find_if(libraries_, [&](const KnownLibrary& library) {
    return library.contains(address) && time <= library.unload_time;
  });
  return found == libraries_.end() ? nullptr : &*found;
}

// Only exported functions have names. The search is linear in the library's symbols, so its result is cached.
std::string LibraryRegistry::find_function_name(const KnownLibrary& library, uintptr_t return_address) {
  constexpr size_t kMaxCachedNames = 4096;
  if (!library.is_loaded()) return {};
  if (function_names_.size() >= kMaxCachedNames) function_names_.clear();
  const auto [entry, is_new] = function_names_.try_emplace(return_address);
  if (Dl_info info; is_new && dladdr(reinterpret_cast<void*>(return_address - 1), &info) != 0) {
    const std::string name = demangle_function_name(read_symbol_name(library.range.start, info.dli_sname));
    entry->second = truncate_utf8(to_valid_utf8(name), kMaxFrameNameBytes);
  }
  return entry->second;
}

void LibraryRegistry::describe_stack(std::span<const uintptr_t> return_addresses, MutatorTime time,
                                     v1::AllocationSite& site) {
  bool has_caller = false;
  for (const uintptr_t address : return_addresses) {
    const KnownLibrary* library = find_library(address, time);
    if (library == nullptr) break;  // Generated code
    // A thread's outermost frames are in libc, so only the first forwarder is a fallback.
    if (!has_caller && (site.native_frames().empty() || !library->is_forwarder())) site.set_library(library->file_name);
    has_caller = has_caller || !library->is_forwarder();
    v1::NativeFrame& frame = *site.add_native_frames();
    frame.set_library(library->file_name);
    frame.set_function(find_function_name(*library, address));
    frame.set_offset(address - library->base);
  }
}

}  // namespace jvmwatch
