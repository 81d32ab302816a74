#include "os/loaded_library.h"

#include <algorithm>

namespace jvmwatch {

uintptr_t LoadedLibrary::get_end() const {
  uintptr_t end = 0;
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type == PT_LOAD) end = std::max<uintptr_t>(end, base_ + segment.p_vaddr + segment.p_memsz);
  }
  return end;
}

uintptr_t LoadedLibrary::find_segment(uint32_t type) const {
  const auto segment = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
  return segment == segments_.end() ? 0 : base_ + segment->p_vaddr;
}

bool LoadedLibrary::has_address(uintptr_t address, uint32_t flags) const {
  return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & flags) == flags &&
           address - base_ - segment.p_vaddr < segment.p_memsz;
  });
}

uintptr_t LoadedLibrary::find_dynamic_value(int64_t tag) const {
  for (const auto* entry = reinterpret_cast<const Elf64_Dyn*>(find_segment(PT_DYNAMIC));
       entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_ptr;
  }
  return 0;
}

// glibc relocates these addresses in place, and musl does not.
uintptr_t LoadedLibrary::find_table(int64_t tag) const {
  const uintptr_t value = find_dynamic_value(tag);
  return value != 0 && value < base_ ? value + base_ : value;
}

// A library built with -fno-plt has its imports in the second table, after the relative relocations.
std::array<std::span<const Elf64_Rela>, 2> LoadedLibrary::list_symbol_relocations() const {
  const auto get_relocations = [&](int64_t table_tag, int64_t size_tag) {
    const auto* first = reinterpret_cast<const Elf64_Rela*>(find_table(table_tag));
    return std::span(first, first == nullptr ? 0 : find_dynamic_value(size_tag) / sizeof(Elf64_Rela));
  };
  const auto others = get_relocations(DT_RELA, DT_RELASZ);
  return {get_relocations(DT_JMPREL, DT_PLTRELSZ),
          others.subspan(std::min<size_t>(find_dynamic_value(DT_RELACOUNT), others.size()))};
}

bool LoadedLibrary::defines_symbol(std::string_view name) const {
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(find_table(DT_SYMTAB));
  const auto* strings = reinterpret_cast<const char*>(find_table(DT_STRTAB));
  const auto is_definition = [&](const Elf64_Sym& symbol) {
    return symbol.st_shndx != SHN_UNDEF && strings + symbol.st_name == name;
  };
  const auto* header = reinterpret_cast<const uint32_t*>(find_table(DT_GNU_HASH));
  if (header == nullptr) {
    // The second word of the older hash table is the number of symbols.
    header = reinterpret_cast<const uint32_t*>(find_table(DT_HASH));
    return header != nullptr && std::ranges::any_of(std::span(symbols, header[1]), is_definition);
  }
  const uint32_t bucket_count = header[0], first_index = header[1], bloom_word_count = header[2];
  if (bucket_count == 0) return false;
  const uint32_t *buckets = header + 4 + 2 * bloom_word_count, *chains = buckets + bucket_count;
  uint32_t hash = 5381;
  for (const char character : name) hash = hash * 33 + static_cast<uint8_t>(character);
  for (uint32_t index = buckets[hash % bucket_count]; index != 0; ++index) {
    if (is_definition(symbols[index])) return true;
    if ((chains[index - first_index] & 1) != 0) break;
  }
  return false;
}

}  // namespace jvmwatch
