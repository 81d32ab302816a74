#pragma once

#include <jni.h>

#include <map>
#include <span>
#include <string>
#include <vector>

#include "agent/hotspot/object_layout.h"

namespace jvmwatch {

// Reads HotSpot's Klass and Method structures. Safe only at a safepoint, or in a child forked at one.
class ClassMetadata {
 public:
  // Throws if a required VMStructs entry is missing.
  ClassMetadata(const VmStructs& structs, int jdk_version);

  struct Layout {
    enum Kind { kInstance, kReferenceArray, kPrimitiveArray } kind;
    uint32_t base_bytes;  // The size of an instance, or of an array header
    uint32_t element_shift;
  };

  struct Field {
    std::string_view name;
    uint32_t offset;  // In the mirror, for a static field
    bool is_static;
    bool is_reference;
    char type;  // The first character of its descriptor
  };

  struct OopMapBlock {
    uint32_t offset;
    uint32_t count;
  };

  uintptr_t get_superclass(uintptr_t klass) const { return read_memory<uintptr_t>(klass + super_); }

  // Every class in the JVM, each after its superclass.
  std::vector<uintptr_t> list_classes(uintptr_t any_klass) const;

  std::string get_name(uintptr_t klass) const;  // As in Java source
  std::string_view get_internal_name(uintptr_t klass) const;
  Layout get_layout(uintptr_t klass) const;

  // The address of the pointer to the java.lang.Class object of `klass`, or 0.
  uintptr_t get_mirror_handle(uintptr_t klass) const {
    return is_mirror_handle_ ? read_memory<uintptr_t>(klass + mirror_) : klass + mirror_;
  }

  // The functions below require a non-array class.

  // All that `klass` implements, directly or not. May include some superclasses.
  std::span<const uintptr_t> get_interfaces(uintptr_t klass) const;

  // The fields that `klass` itself declares; from JDK 21 on, also those that the JVM injects.
  std::vector<Field> get_fields(uintptr_t klass) const;

  // The reference fields that the GC traces: includes inherited and injected fields, excludes Reference.referent.
  std::vector<OopMapBlock> get_oop_map_blocks(uintptr_t klass) const;

  // The address of the pointer to the constant pool's resolved references array, or 0.
  uintptr_t get_constants_handle(uintptr_t klass) const;

  // For each key of `names` that is a method of `klass`, sets the value to a name such as "a.B.run".
  void resolve_method_names(uintptr_t klass, std::map<jmethodID, std::string>& names) const;

  std::string_view read_pool_symbol(uintptr_t pool, uint32_t index) const;

 private:
  std::string_view read_symbol(uintptr_t symbol) const;
  std::vector<Field> decode_field_stream(uintptr_t klass) const;

  size_t layout_helper_, name_, super_, subklass_, next_sibling_, mirror_, vtable_words_, itable_words_, oop_map_words_;
  size_t instance_klass_bytes_, pool_, pool_bytes_, pool_cache_, resolved_references_;
  size_t fields_, field_count_ = 0, symbol_length_, symbol_body_, const_method_, methods_, method_ids_, method_number_,
                  method_name_;
  size_t array_class_, higher_dimension_, secondary_supers_;
  uintptr_t vm_symbols_;
  bool is_mirror_handle_, has_references_in_cache_, has_field_stream_;
};

}  // namespace jvmwatch
