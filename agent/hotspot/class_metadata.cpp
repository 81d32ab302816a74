#include "agent/hotspot/class_metadata.h"

#include <unordered_set>

#include "agent/hotspot/compressed_stream.h"
#include "analysis/jvm/java_names.h"
#include "base/error.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

constexpr uint32_t kAccessStatic = 0x8;
constexpr size_t kArrayDataOffset = 4;  // In HotSpot's Array<u1> and Array<u2>, after the length

ClassMetadata::Field make_field(std::string_view name, uint32_t offset, uint32_t access, std::string_view descriptor) {
  const char type = descriptor.empty() ? 'B' : descriptor.front();
  return {name, offset, (access & kAccessStatic) != 0, type == 'L' || type == '[', type};
}

}  // namespace

ClassMetadata::ClassMetadata(const VmStructs& structs, int jdk_version) {
  layout_helper_ = structs.get_offset("Klass::_layout_helper");
  name_ = structs.get_offset("Klass::_name");
  super_ = structs.get_offset("Klass::_super");
  secondary_supers_ = structs.get_offset("Klass::_secondary_supers");
  subklass_ = structs.get_offset("Klass::_subklass");
  next_sibling_ = structs.get_offset("Klass::_next_sibling");
  array_class_ = structs.get_offset("InstanceKlass::_array_klasses");
  higher_dimension_ = structs.get_offset("ArrayKlass::_higher_dimension");
  mirror_ = structs.get_offset("Klass::_java_mirror");
  is_mirror_handle_ = jdk_version >= 10;
  vtable_words_ = structs.get_offset("Klass::_vtable_len|InstanceKlass::_vtable_len");
  itable_words_ = structs.get_offset("InstanceKlass::_itable_len");
  oop_map_words_ = structs.get_offset("InstanceKlass::_nonstatic_oop_map_size");
  instance_klass_bytes_ = structs.get_type_size("InstanceKlass");
  pool_ = structs.get_offset("InstanceKlass::_constants");
  pool_bytes_ = structs.get_type_size("ConstantPool");
  pool_cache_ = structs.get_offset("ConstantPool::_cache");

  has_references_in_cache_ = structs.find_offset("ConstantPoolCache::_resolved_references").has_value();
  resolved_references_ =
      structs.get_offset("ConstantPoolCache::_resolved_references|ConstantPool::_resolved_references");
  has_field_stream_ = structs.find_offset("InstanceKlass::_fieldinfo_stream").has_value();
  fields_ = structs.get_offset("InstanceKlass::_fieldinfo_stream|InstanceKlass::_fields");
  if (!has_field_stream_) field_count_ = structs.get_offset("InstanceKlass::_java_fields_count");
  vm_symbols_ = structs.find_address("Symbol::_vm_symbols[0]");
  if (has_field_stream_ && vm_symbols_ == 0) throw_error("VMStructs has no entry for Symbol::_vm_symbols[0]");
  symbol_length_ = structs.get_offset("Symbol::_length");
  symbol_body_ = structs.get_offset("Symbol::_body");
  const_method_ = structs.get_offset("Method::_constMethod");
  methods_ = structs.get_offset("InstanceKlass::_methods");
  method_ids_ = structs.get_offset("InstanceKlass::_methods_jmethod_ids");
  method_number_ = structs.get_offset("ConstMethod::_method_idnum");
  method_name_ = structs.get_offset("ConstMethod::_name_index");
}

std::string_view ClassMetadata::read_symbol(uintptr_t symbol) const {
  if (symbol == 0) return {};
  return {reinterpret_cast<const char*>(symbol + symbol_body_), read_memory<uint16_t>(symbol + symbol_length_)};
}

std::string_view ClassMetadata::read_pool_symbol(uintptr_t pool, uint32_t index) const {
  return read_symbol(read_memory<uintptr_t>(pool + pool_bytes_ + 8 * index) & ~uintptr_t{1});
}

std::vector<uintptr_t> ClassMetadata::list_classes(uintptr_t any_klass) const {
  std::vector<uintptr_t> classes{any_klass};
  while (get_superclass(classes[0]) != 0) classes[0] = get_superclass(classes[0]);
  // The subclass links reach all classes except the array classes from a CDS archive.
  for (size_t i = 0; i < classes.size(); ++i) {
    for (auto sub = read_memory<uintptr_t>(classes[i] + subklass_); sub != 0;
         sub = read_memory<uintptr_t>(sub + next_sibling_)) {
      classes.push_back(sub);
    }
  }
  std::unordered_set<uintptr_t> listed(classes.begin(), classes.end());
  for (size_t i = 0; i < classes.size(); ++i) {
    const auto array = read_memory<uintptr_t>(
        classes[i] + (get_layout(classes[i]).kind == Layout::kInstance ? array_class_ : higher_dimension_));
    if (array != 0 && listed.insert(array).second) classes.push_back(array);
  }
  return classes;
}

std::string ClassMetadata::get_name(uintptr_t klass) const { return to_java_class_name(get_internal_name(klass)); }

std::string_view ClassMetadata::get_internal_name(uintptr_t klass) const {
  return read_symbol(read_memory<uintptr_t>(klass + name_));
}

ClassMetadata::Layout ClassMetadata::get_layout(uintptr_t klass) const {
  const auto helper = read_memory<int32_t>(klass + layout_helper_);
  const auto bits = static_cast<uint32_t>(helper);
  if (helper >= 0) return {Layout::kInstance, bits & ~7U, 0};
  return {bits >> 30 == 2 ? Layout::kReferenceArray : Layout::kPrimitiveArray, bits >> 16 & 0xFF, bits & 0x3F};
}

std::span<const uintptr_t> ClassMetadata::get_interfaces(uintptr_t klass) const {
  const auto array = read_memory<uintptr_t>(klass + secondary_supers_);  // The length, then aligned pointers
  if (array == 0) return {};
  return {reinterpret_cast<const uintptr_t*>(array) + 1, read_memory<uint32_t>(array)};
}

std::vector<ClassMetadata::Field> ClassMetadata::get_fields(uintptr_t klass) const {
  if (read_memory<uintptr_t>(klass + fields_) == 0) return {};
  if (has_field_stream_) return decode_field_stream(klass);
  struct PackedField {
    uint16_t access, name, signature, initial_value, offset_low, offset_high;
  };
  constexpr int kOffsetTagBits = 2;
  const auto pool = read_memory<uintptr_t>(klass + pool_);
  const uintptr_t first = read_memory<uintptr_t>(klass + fields_) + kArrayDataOffset;
  std::vector<Field> result;
  for (size_t i = 0; i < read_memory<uint16_t>(klass + field_count_); ++i) {
    const auto field = read_memory<PackedField>(first + i * sizeof(PackedField));
    result.push_back(make_field(read_pool_symbol(pool, field.name),
                                (uint32_t{field.offset_high} << 16 | field.offset_low) >> kOffsetTagBits, field.access,
                                read_pool_symbol(pool, field.signature)));
  }
  return result;
}

std::vector<ClassMetadata::Field> ClassMetadata::decode_field_stream(uintptr_t klass) const {
  enum Flag : uint32_t { kInitialized = 1, kInjected = 2, kGeneric = 4, kContended = 16 };
  const auto pool = read_memory<uintptr_t>(klass + pool_);
  CompressedStream stream{read_memory<uintptr_t>(klass + fields_) + kArrayDataOffset, true};
  uint32_t count = stream.read_unsigned();
  count += stream.read_unsigned();
  std::vector<Field> result;
  while (result.size() < count) {
    const uint32_t name = stream.read_unsigned();
    const uint32_t signature = stream.read_unsigned();
    const uint32_t offset = stream.read_unsigned();
    const uint32_t access = stream.read_unsigned();
    const uint32_t flags = stream.read_unsigned();
    for (const Flag optional : {kInitialized, kGeneric, kContended}) {
      if ((flags & optional) != 0) stream.read_unsigned();
    }
    const auto read_field_symbol = [&](uint32_t index) {
      return (flags & kInjected) != 0 ? read_symbol(read_memory<uintptr_t>(vm_symbols_ + 8 * index))
                                      : read_pool_symbol(pool, index);
    };
    result.push_back(make_field(read_field_symbol(name), offset, access, read_field_symbol(signature)));
  }
  return result;
}

std::vector<ClassMetadata::OopMapBlock> ClassMetadata::get_oop_map_blocks(uintptr_t klass) const {
  const uint64_t table_words =
      read_memory<int32_t>(klass + vtable_words_) + read_memory<int32_t>(klass + itable_words_);
  const auto* first = reinterpret_cast<const OopMapBlock*>(klass + instance_klass_bytes_ + 8 * table_words);
  return {first, first + read_memory<uint32_t>(klass + oop_map_words_)};
}

uintptr_t ClassMetadata::get_constants_handle(uintptr_t klass) const {
  auto holder = read_memory<uintptr_t>(klass + pool_);
  if (holder != 0 && has_references_in_cache_) holder = read_memory<uintptr_t>(holder + pool_cache_);
  return holder == 0 ? 0 : read_memory<uintptr_t>(holder + resolved_references_);
}

// A jmethodID is not dereferenced: from JDK 26 on it is no pointer, and before that it may be stale.
void ClassMetadata::resolve_method_names(uintptr_t klass, std::map<jmethodID, std::string>& names) const {
  const auto ids = read_memory<uintptr_t>(klass + method_ids_);  // The length, then one ID for each method number
  if (ids == 0) return;
  const auto methods = read_memory<uintptr_t>(klass + methods_);
  for (size_t i = 1; i <= read_memory<uint32_t>(methods); ++i) {
    const auto method = read_memory<uintptr_t>(read_memory<uintptr_t>(methods + 8 * i) + const_method_);
    const size_t number = read_memory<uint16_t>(method + method_number_);
    if (number >= read_memory<size_t>(ids)) continue;
    const auto entry = names.find(read_memory<jmethodID>(ids + 8 * (number + 1)));
    if (entry == names.end() || entry->first == nullptr) continue;
    const auto pool = read_memory<uintptr_t>(klass + pool_);
    entry->second =
        get_name(klass) + '.' + to_valid_utf8(read_pool_symbol(pool, read_memory<uint16_t>(method + method_name_)));
  }
}

}  // namespace jvmwatch
