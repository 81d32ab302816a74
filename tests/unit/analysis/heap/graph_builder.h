#pragma once

#include <string>
#include <vector>

#include "analysis/heap/array_hash.h"
#include "analysis/heap/graph.h"

namespace jvmwatch::heap {

// An in-memory graph that tests build object by object.
class TestGraph : public Graph {
 public:
  struct Object {
    TypeId type;
    uint64_t bytes;
    bool is_array;
    std::vector<Edge> edges;
    uint64_t value = 0;    // An array's length, or the result of read_value_fields()
    std::string contents;  // Of a primitive array
  };

  ObjectId add_object(const std::string& type, uint64_t bytes = 16) {
    objects.push_back({names.add_type(type), bytes, type.ends_with("[]")});
    return id_limit++;
  }

  void add_edge(ObjectId from, LabelId label, ObjectId to) { objects[from].edges.push_back({to, label, 0}); }

  // Both return `to`.
  ObjectId set_field(ObjectId from, const std::string& field, ObjectId to) {
    add_edge(from, names.add_field(names.get_type_name(objects[from].type), field, false), to);
    return to;
  }
  ObjectId set_static_field(const std::string& declaring_class, const std::string& field, ObjectId to) {
    roots.push_back({add_object("java.lang.Class"), kLoadedClass});
    add_edge(roots.back().object, names.add_field(declaring_class, field, true), to);
    return to;
  }

  // The stack of every thread is `stack`. Returns `object`.
  ObjectId add_local(uint32_t thread, uint32_t depth, ObjectId object) {
    const std::string thread_name(1, static_cast<char>('a' + thread));
    roots.push_back({object, names.add_root(v1::PathStep::STACK_LOCAL, stack.at(depth), thread_name), thread, depth});
    return object;
  }

  void add_supertype(const std::string& type, const std::string& supertype) {
    names.add_supertype(names.add_type(type), names.add_type(supertype));
  }

  Frames read_stack(uint32_t /*thread*/) const override {
    Frames frames;
    for (const std::string& method : stack) {
      v1::StackFrame& frame = *frames.Add();
      frame.set_class_name(std::string(get_declaring_class(method)));
      frame.set_method(method.substr(frame.class_name().size() + 1));
    }
    return frames;
  }

  ObjectId add_list(const std::vector<ObjectId>& elements) {
    const ObjectId list = add_object("java.util.ArrayList");
    const ObjectId array = set_field(list, "elementData", add_object("java.lang.Object[]"));
    for (const ObjectId element : elements) add_edge(array, kElement, element);
    return list;
  }

  std::vector<ObjectId> add_objects(size_t count, const std::string& type, uint64_t bytes) {
    std::vector<ObjectId> result;
    while (result.size() < count) result.push_back(add_object(type, bytes));
    return result;
  }

  ObjectInfo scan_object(ObjectId id, Buffer<Edge>& edges) const override {
    const Object& object = objects[id];
    const uint32_t slice_count = object.is_array ? count_slices(object.edges.size()) : 0;
    if (slice_count == 0) edges.append(object.edges);
    return {object.type, slice_count, object.bytes};
  }

  void scan_slice(ObjectId array, uint32_t slice, Buffer<Edge>& edges) const override {
    const auto rest = std::span(objects[array].edges).subspan(slice * kSliceLength);
    edges.append(rest.first(std::min<size_t>(rest.size(), kSliceLength)));
  }

  std::string read_thread_name(uint32_t thread) const override { return "thread-" + std::to_string(thread); }
  uint64_t get_object_bits(ObjectId first) const override {
    return id_limit - first >= 64 ? UINT64_MAX : get_bit_mask(id_limit) - 1;
  }
  uint32_t get_array_length(ObjectId array) const override { return objects[array].value; }
  uint64_t read_value_fields(ObjectId instance) const override { return objects[instance].value; }
  uint64_t hash_array_prefix(ObjectId array) const override { return hash_prefix(objects[array].contents); }
  std::vector<uint64_t> hash_long_arrays(std::span<const ObjectId> arrays) const override {
    std::vector<uint64_t> hashes;
    hashes.reserve(arrays.size());
    for (const ObjectId array : arrays) hashes.push_back(std::hash<std::string>()(objects[array].contents));
    return hashes;
  }

  std::vector<Object> objects;
  std::vector<std::string> stack;  // Qualified method names, innermost first
};

}  // namespace jvmwatch::heap
