#include "agent/hotspot/vm_structs.h"

#include <cstring>
#include <format>

#include "base/error.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

bool points_to_string(uintptr_t slot, std::string_view expected) {
  const auto* text = read_volatile<const char*>(slot);
  return text != nullptr && std::strncmp(text, expected.data(), expected.size()) == 0 && text[expected.size()] == '\0';
}

uint64_t read_exported_number(const JvmInterface& jvm, const std::string& name) {
  const void* number = jvm.find_symbol(name.c_str());
  return number == nullptr ? 0 : *static_cast<const uint64_t*>(number);
}

template <typename T>
T require_entry(std::optional<T> value, std::string_view name) {
  if (!value) throw_error("VMStructs has no entry for {}", name);
  return *value;
}

}  // namespace

uintptr_t VmStructs::Table::find_entry(std::string_view names) const {
  if (first_entry == 0) return 0;
  for (const std::string_view candidate : split(names, '|')) {
    const size_t separator = member_offset ? candidate.rfind("::") : candidate.npos;
    for (uintptr_t entry = first_entry; read_volatile<const char*>(entry + name_offset) != nullptr; entry += stride) {
      if (!points_to_string(entry + name_offset, candidate.substr(0, separator))) continue;
      if (!member_offset || points_to_string(entry + *member_offset, candidate.substr(separator + 2))) return entry;
    }
  }
  return 0;
}

VmStructs::VmStructs(const JvmInterface& jvm) {
  fields_ = find_table(jvm, "Struct", "TypeName", "Offset");
  fields_.member_offset = read_exported_number(jvm, "gHotSpotVMStructEntryFieldNameOffset");
  static_address_offset_ = read_exported_number(jvm, "gHotSpotVMStructEntryAddressOffset");
  types_ = find_table(jvm, "Type", "TypeName", "Size");
  int_constants_ = find_table(jvm, "IntConstant", "Name", "Value");
  long_constants_ = find_table(jvm, "LongConstant", "Name", "Value");

  const uintptr_t flags = find_address("JVMFlag::flags|Flag::flags");
  const auto stride = find_type_size("JVMFlag|Flag");
  const auto name = find_offset("JVMFlag::_name|Flag::_name");
  const auto value = find_offset("JVMFlag::_addr|Flag::_addr");
  if (flags != 0 && stride && name && value) flags_ = {read_volatile<uintptr_t>(flags), *stride, *name, {}, *value};
}

VmStructs::Table VmStructs::find_table(const JvmInterface& jvm, std::string_view kind, std::string_view name,
                                       std::string_view value) {
  return {.first_entry = read_exported_number(jvm, std::format("gHotSpotVM{}s", kind)),
          .stride = read_exported_number(jvm, std::format("gHotSpotVM{}EntryArrayStride", kind)),
          .name_offset = read_exported_number(jvm, std::format("gHotSpotVM{}Entry{}Offset", kind, name)),
          .value_offset = read_exported_number(jvm, std::format("gHotSpotVM{}Entry{}Offset", kind, value))};
}

std::optional<size_t> VmStructs::find_offset(std::string_view field) const {
  const uintptr_t entry = fields_.find_entry(field);
  return entry == 0 ? std::nullopt : std::optional(read_volatile<uint64_t>(entry + fields_.value_offset));
}

uintptr_t VmStructs::find_address(std::string_view static_field) const {
  const uintptr_t entry = fields_.find_entry(static_field);
  return entry == 0 ? 0 : read_volatile<uintptr_t>(entry + static_address_offset_);
}

std::optional<size_t> VmStructs::find_type_size(std::string_view type) const {
  const uintptr_t entry = types_.find_entry(type);
  return entry == 0 ? std::nullopt : std::optional(read_volatile<uint64_t>(entry + types_.value_offset));
}

std::optional<int64_t> VmStructs::find_constant(std::string_view name) const {
  if (const uintptr_t entry = int_constants_.find_entry(name))
    return read_volatile<int32_t>(entry + int_constants_.value_offset);
  if (const uintptr_t entry = long_constants_.find_entry(name))
    return read_volatile<int64_t>(entry + long_constants_.value_offset);
  return std::nullopt;
}

size_t VmStructs::get_offset(std::string_view field) const { return require_entry(find_offset(field), field); }
size_t VmStructs::get_type_size(std::string_view type) const { return require_entry(find_type_size(type), type); }
int64_t VmStructs::get_constant(std::string_view name) const { return require_entry(find_constant(name), name); }

uintptr_t VmStructs::resolve_path(std::string_view path) const {
  const auto steps = split(path, ' ');
  uintptr_t address = find_address(steps[0]);
  for (size_t i = 1; address != 0 && i + 1 < steps.size(); i += 2) {
    const uintptr_t object = steps[i] == ">" ? read_volatile<uintptr_t>(address) : address;
    const auto field = find_offset(steps[i + 1]);
    address = object != 0 && field ? object + *field : 0;
  }
  return address;
}

uintptr_t VmStructs::find_flag_address(std::string_view name) const {
  const uintptr_t entry = flags_.find_entry(name);
  return entry == 0 ? 0 : read_volatile<uintptr_t>(entry + flags_.value_offset);
}

}  // namespace jvmwatch
