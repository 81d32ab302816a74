#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "analysis/heap/hprof/dump.h"
#include "base/error.h"

namespace jvmwatch::heap {

// The strings and classes of a dump during parsing, and the shapes derived from them.
class ClassTable {
 public:
  // The shape index of a primitive array equals its element type.
  static constexpr uint32_t kClassShape = 0;

  ClassTable(Dump& dump, NameTable& names);

  void add_string(uint64_t id, std::string_view text);
  std::string_view get_string(uint64_t id) const;  // Valid until the next add_string()

  void set_class_name(uint64_t address, uint64_t name_id) { name_ids_[address] = name_id; }
  TypeId get_type(uint64_t class_address);

  // Returns the index in Dump::classes.
  uint32_t add_class(DumpedClass dumped);

  // Returns null until the class and all its superclasses have been added, unless `is_array`. Several threads may call
  // it at once. It does not throw, which a worker in a forked JVM cannot do.
  Result<const Shape*> find_shape(uint64_t class_address, bool is_array);
  const Shape* try_find_shape(uint64_t class_address, bool is_array);  // Also null on an error

 private:
  Result<const Shape*> add_instance_shape(uint64_t class_address);
  const Shape* add_array_shape(uint64_t class_address);
  const Shape* add_shape(Shape shape);
  void add_field(Shape& shape, const std::string& declaring_class, DumpedClass::Field field,
                 std::optional<LabelId> referent);

  Dump& dump_;
  NameTable& names_;
  Buffer<char> characters_;
  boost::unordered_flat_map<uint64_t, std::pair<size_t, size_t>> strings_;
  boost::unordered_flat_map<uint64_t, uint64_t> name_ids_;
  boost::unordered_flat_map<uint64_t, uint32_t> class_indexes_;
  boost::unordered_flat_map<uint64_t, const Shape*> instance_shapes_, array_shapes_;
  SpinLock shape_lock_;
};

}  // namespace jvmwatch::heap
