#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "agent/jvm/jvm_interface.h"

namespace jvmwatch {

// For memory that JVM threads change concurrently.
template <typename T>
T read_volatile(uintptr_t address) {
  return *reinterpret_cast<const volatile T*>(address);
}

// The tables in which HotSpot describes its own C++ types to debuggers. Lookups are linear, so cache the results.
// A name is "Type::field" (or a constant's or type's name), or several that differ by JDK, joined by '|'.
class VmStructs {
 public:
  // A JVM that is not HotSpot has empty tables.
  explicit VmStructs(const JvmInterface& jvm);

  std::optional<size_t> find_offset(std::string_view field) const;
  uintptr_t find_address(std::string_view static_field) const;  // 0 if there is none
  std::optional<size_t> find_type_size(std::string_view type) const;
  std::optional<int64_t> find_constant(std::string_view name) const;

  // These three throw if there is no entry.
  size_t get_offset(std::string_view field) const;
  size_t get_type_size(std::string_view type) const;
  int64_t get_constant(std::string_view name) const;

  // The address at the end of a path of fields, or 0 if a field or a pointer is missing. The path starts with a
  // static field; "A > B" follows the pointer in A, and "A . B" is B inside A.
  uintptr_t resolve_path(std::string_view path) const;

  // The address of a -XX flag's value, or 0.
  uintptr_t find_flag_address(std::string_view name) const;

  template <typename T>
  std::optional<T> read_flag(std::string_view name) const {
    const uintptr_t value = find_flag_address(name);
    return value == 0 ? std::nullopt : std::optional(read_volatile<T>(value));
  }
  bool is_flag_enabled(std::string_view name) const { return read_flag<bool>(name).value_or(false); }

 private:
  struct Table {
    uintptr_t first_entry = 0;
    size_t stride = 0;
    size_t name_offset = 0;
    std::optional<size_t> member_offset;
    size_t value_offset = 0;

    // The address of the entry with one of `names`, or 0.
    uintptr_t find_entry(std::string_view names) const;
  };

  static Table find_table(const JvmInterface& jvm, std::string_view kind, std::string_view name,
                          std::string_view value);

  Table fields_, types_, int_constants_, long_constants_, flags_;
  size_t static_address_offset_ = 0;
};

}  // namespace jvmwatch
