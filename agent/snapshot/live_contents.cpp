// The members of LiveGraph that only the queries use.
#include "agent/snapshot/live_graph.h"
#include "analysis/heap/array_hash.h"

namespace jvmwatch {

std::string LiveGraph::read_thread_name(uint32_t thread) const {
  return stacks_->get_thread_list().read_name(thread_objects_.at(thread));
}

std::optional<heap::ObjectId> LiveGraph::find_thread_object(uint32_t thread) const {
  const uintptr_t object = thread_objects_.at(thread);
  return object == 0 ? std::nullopt : std::optional(to_object_id(object));
}

uint32_t LiveGraph::get_array_length(heap::ObjectId array) const { return layout_.get_array_length(to_address(array)); }

uint64_t LiveGraph::read_value_fields(heap::ObjectId instance) const {
  const uintptr_t object = to_address(instance);
  const ClassInfo& info = find_slot(layout_.get_klass(object));
  if (info.value_offset == 0) return 0;
  const uintptr_t field = object + info.value_offset;
  return info.is_value_byte ? read_memory<uint8_t>(field) : read_memory<uint32_t>(field);
}

std::string_view LiveGraph::get_array_contents(heap::ObjectId array) const {
  const uintptr_t object = to_address(array);
  const ClassInfo& info = find_slot(layout_.get_klass(object));
  if (info.kind != ClassInfo::kPrimitiveArray) return {};
  const uint64_t bytes = uint64_t{layout_.get_array_length(object)} << info.element_shift;
  if (!layout_.is_in_heap(object + info.bytes + bytes - 1)) return {};
  return {reinterpret_cast<const char*>(object + info.bytes), bytes};
}

uint64_t LiveGraph::hash_array_prefix(heap::ObjectId array) const {
  return heap::hash_prefix(get_array_contents(array));
}

std::vector<uint64_t> LiveGraph::hash_long_arrays(std::span<const heap::ObjectId> arrays) const {
  std::vector<uint64_t> hashes;
  hashes.reserve(arrays.size());
  for (const heap::ObjectId array : arrays) hashes.push_back(std::hash<std::string_view>()(get_array_contents(array)));
  return hashes;
}

}  // namespace jvmwatch
