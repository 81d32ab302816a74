#include "agent/native/method_name_table.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <string_view>

namespace jvmwatch {

std::optional<uint32_t> MethodNameTable::append_names(const MethodMetadata::Names& names) {
  const std::array parts{names.internal_class_name, names.method, names.file};
  Header header{.is_native = names.is_native};
  std::ranges::transform(parts, header.lengths.begin(), &std::string_view::size);
  const uint32_t byte_count = sizeof header + header.lengths[0] + header.lengths[1] + header.lengths[2];
  if (used_bytes_ > kMaxTextBytes) return std::nullopt;
  const uint32_t offset = used_bytes_.fetch_add(byte_count);
  if (offset + byte_count > kMaxTextBytes) return std::nullopt;
  std::memcpy(text_->data() + offset, &header, sizeof header);
  char* cursor = text_->data() + offset + sizeof header;
  for (const std::string_view part : parts) cursor = std::ranges::copy(part, cursor).out;
  return offset;
}

std::optional<uint16_t> MethodNameTable::intern_names(const MethodMetadata::Names& names) {
  constexpr size_t kMaxNameBytes = UINT8_MAX, kMaxProbeCount = 64;
  // The address in the name of a hidden class differs for each copy, so it would fill the table.
  const std::string_view class_name = names.internal_class_name.substr(0, names.internal_class_name.find("+0x"));
  const MethodMetadata::Names key{.internal_class_name = class_name.substr(0, kMaxNameBytes),
                                  .method = names.method.substr(0, kMaxNameBytes),
                                  .file = names.file.substr(0, kMaxNameBytes),
                                  .is_native = names.is_native};
  const std::hash<std::string_view> hash;
  const size_t first = hash(key.internal_class_name) * 31 + hash(key.method);
  std::optional<uint32_t> offset;
  for (size_t step = 0; step < kMaxProbeCount; ++step) {
    const uint16_t id = (first + step) % kSlotCount;
    if (uint32_t value = slots_[id]; value == 0) {
      if (!offset) offset = append_names(key);
      if (!offset) break;
      if (slots_[id].compare_exchange_strong(value, *offset + 1)) return id;
    }
    if (get_names(id) == key) return id;
  }
  return std::nullopt;
}

MethodMetadata::Names MethodNameTable::get_names(uint16_t id) const {
  const char* entry = text_->data() + slots_[id] - 1;
  const auto header = read_memory<Header>(reinterpret_cast<uintptr_t>(entry));
  const char *class_name = entry + sizeof header, *method = class_name + header.lengths[0];
  return {.internal_class_name = {class_name, header.lengths[0]},
          .method = {method, header.lengths[1]},
          .file = {method + header.lengths[1], header.lengths[2]},
          .is_native = header.is_native};
}

}  // namespace jvmwatch
