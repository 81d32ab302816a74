#include "agent/hotspot/private_counters.h"

#include <dlfcn.h>
#include <elf.h>

#include <atomic>
#include <span>

#include "base/error.h"
#include "os/file.h"

namespace jvmwatch {
namespace {

template <typename T>
std::span<const T> get_elf_table(const char* path, std::string_view file, size_t offset, size_t count) {
  if (offset > file.size() || count > (file.size() - offset) / sizeof(T))
    throw_error("{}: ELF table at offset {} exceeds file size {}", path, offset, file.size());
  return {reinterpret_cast<const T*>(file.data() + offset), count};
}

PrivateCounters find_private_counters(const Jvm& jvm) {
  constexpr const char* kExported = "gHotSpotVMStructs";
  const void* exported = jvm.find_symbol(kExported);
  Dl_info library{};
  if (exported == nullptr || dladdr(exported, &library) == 0) return {};
  const char* path = library.dli_fname;
  const MappedFile mapped(path);
  const std::string_view file = mapped.get_bytes();
  const Elf64_Ehdr& header = get_elf_table<Elf64_Ehdr>(path, file, 0, 1)[0];
  const auto sections = get_elf_table<Elf64_Shdr>(path, file, header.e_shoff, header.e_shnum);
  PrivateCounters counters;
  bool is_loaded_version = false;  // A package update may have replaced the file
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_SYMTAB || section.sh_link >= sections.size()) continue;
    const auto names =
        get_elf_table<char>(path, file, sections[section.sh_link].sh_offset, sections[section.sh_link].sh_size);
    for (const Elf64_Sym& symbol :
         get_elf_table<Elf64_Sym>(path, file, section.sh_offset, section.sh_size / sizeof(Elf64_Sym))) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_size > 8 || symbol.st_name >= names.size()) continue;
      const std::string_view name = &names[symbol.st_name];
      const auto* address = reinterpret_cast<const int*>(static_cast<const char*>(library.dli_fbase) + symbol.st_value);
      if (name == kExported) is_loaded_version = address == exported;
      if (name == "_ZN10Exceptions22_stack_overflow_errorsE") counters.stack_overflows = address;
      if (name == "_ZN13CompileBroker24_should_compile_new_jobsE") counters.compiler_state = address;
      if (name == "_ZN13CompileBroker29_total_compiler_stopped_countE" ||
          name == "_ZN9CodeCache19_codemem_full_countE") {  // JDK 8
        counters.compiler_stops = address;
      }
    }
  }
  return is_loaded_version ? counters : PrivateCounters();
}

std::atomic<const PrivateCounters*> loaded_private_counters = nullptr;

}  // namespace

void load_private_counters(const Jvm& jvm) {
  loaded_private_counters = new PrivateCounters(find_private_counters(jvm));
}

const PrivateCounters* get_private_counters() { return loaded_private_counters; }

}  // namespace jvmwatch
