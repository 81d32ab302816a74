#pragma once

#include <link.h>

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace jvmwatch {

// The ELF structures of a library in this process, valid while it stays loaded. No method allocates or takes a lock,
// so all may be called from a dl_iterate_phdr callback.
class LoadedLibrary {
 public:
  // A word in which the loader stores the address of a symbol.
  struct Import {
    enum class Kind { kLazy, kEager, kData };  // A PLT entry, another GOT entry, or an initialized variable

    const char* name;
    void** slot;
    Kind kind;
    uintptr_t local_definition;  // 0 unless this library also defines the symbol
  };

  LoadedLibrary() = default;
  explicit LoadedLibrary(const dl_phdr_info& info)
      : base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}

  uintptr_t get_base() const { return base_; }
  uintptr_t get_start() const { return find_segment(PT_LOAD); }
  uintptr_t get_end() const;
  uintptr_t find_segment(uint32_t type) const;  // 0 if there is none

  // Whether `address` is in a loaded segment that has all of the PF_* `flags`.
  bool has_address(uintptr_t address, uint32_t flags = 0) const;

  bool defines_symbol(std::string_view name) const;

  // Calls `visit` with each Import, the PLT entries first.
  void visit_imports(const auto& visit) const {
    const auto* symbols = reinterpret_cast<const Elf64_Sym*>(find_table(DT_SYMTAB));
    const auto* strings = reinterpret_cast<const char*>(find_table(DT_STRTAB));
    for (const std::span<const Elf64_Rela> relocations : list_symbol_relocations()) {
      for (const Elf64_Rela& relocation : relocations) {
        const uint32_t type = ELF64_R_TYPE(relocation.r_info);
        if ((type != kJumpSlot && type != kGlobalData && type != kAbsolute) || relocation.r_addend != 0) continue;
        const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
        using enum Import::Kind;
        visit(Import{.name = strings + symbol.st_name,
                     .slot = reinterpret_cast<void**>(base_ + relocation.r_offset),
                     .kind = type == kJumpSlot ? kLazy : (type == kGlobalData ? kEager : kData),
                     .local_definition = symbol.st_shndx == SHN_UNDEF ? 0 : base_ + symbol.st_value});
      }
    }
  }

 private:
#ifdef __aarch64__
  static constexpr uint32_t kJumpSlot = R_AARCH64_JUMP_SLOT, kGlobalData = R_AARCH64_GLOB_DAT,
                            kAbsolute = R_AARCH64_ABS64;
#else
  static constexpr uint32_t kJumpSlot = R_X86_64_JUMP_SLOT, kGlobalData = R_X86_64_GLOB_DAT, kAbsolute = R_X86_64_64;
#endif

  // Both return 0 if the dynamic section lacks `tag`.
  uintptr_t find_dynamic_value(int64_t tag) const;
  uintptr_t find_table(int64_t tag) const;
  std::array<std::span<const Elf64_Rela>, 2> list_symbol_relocations() const;

  uintptr_t base_ = 0;
  std::span<const Elf64_Phdr> segments_;
};

// Calls `visit` with each library's dl_phdr_info, in load order, until it returns false. glibc unloads no library
// meanwhile, but one may be in the middle of its relocation. `visit` runs under the loader's lock, so it must not
// throw, call the loader or allocate: a profiling allocator takes that lock while it holds its own.
template <typename Visitor>
void visit_loaded_libraries(Visitor visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* argument) { return (*static_cast<Visitor*>(argument))(*info) ? 0 : 1; },
      &visit);
}

}  // namespace jvmwatch
