#include "analysis/heap/hprof/class_table.h"

#include "analysis/heap/hprof/input.h"
#include "analysis/heap/jdk_classes.h"
#include "analysis/jvm/java_names.h"
#include "base/error.h"

namespace jvmwatch::heap {

ClassTable::ClassTable(Dump& dump, NameTable& names) : dump_(dump), names_(names) {
  dump.shapes.resize(4, {.kind = Shape::kClass, .type = names.add_type("java.lang.Class")});
  for (const char* name : {"boolean[]", "char[]", "float[]", "double[]", "byte[]", "short[]", "int[]", "long[]"}) {
    add_shape({Shape::kPrimitiveArray, static_cast<uint8_t>(dump.shapes.size()), names.add_type(name)});
  }
}

void ClassTable::add_string(uint64_t id, std::string_view text) {
  strings_[id] = {characters_.size(), text.size()};
  characters_.append(text);
}

std::string_view ClassTable::get_string(uint64_t id) const {
  const auto found = strings_.find(id);
  if (found == strings_.end()) return "(unnamed)";
  return {characters_.begin() + found->second.first, found->second.second};
}

TypeId ClassTable::get_type(uint64_t class_address) {
  const auto name = name_ids_.find(class_address);
  return names_.add_type(name == name_ids_.end() ? std::format("Unnamed{:x}", class_address)
                                                 : to_java_class_name(get_string(name->second)));
}

uint32_t ClassTable::add_class(DumpedClass dumped) {
  class_indexes_[dumped.address] = dump_.classes.size();
  dump_.classes.push_back(std::move(dumped));
  return dump_.classes.size() - 1;
}

void ClassTable::add_field(Shape& shape, const std::string& declaring_class, DumpedClass::Field field,
                           std::optional<LabelId> referent) {
  const std::string_view name = get_string(field.name);
  const uint32_t offset = shape.field_bytes;
  const bool is_buffer = shape.kind == Shape::kDirectBuffer;
  if (field.type != kReferenceType) {
    shape.field_bytes += get_primitive_size(field.type);
    shape.primitive_bytes += get_primitive_size(field.type);
    if (shape.kind == Shape::kString && name == "coder") shape.extra_offset = offset;
    if (is_buffer && name == "capacity" && get_primitive_size(field.type) == 4) shape.extra_offset = offset;
    if (get_primitive_size(field.type) == 4 && is_value_field(declaring_class, name)) {
      shape.value_offsets.push_back(offset);
    }
    return;
  }
  shape.field_bytes += dump_.id_size;
  ++shape.reference_field_count;
  if (is_buffer && (name == "att" || name == "viewedBuffer" || name == "fd")) {
    shape.non_owner_field_offsets.push_back(offset);
  }
  if (is_gc_internal_field(declaring_class, name)) return;
  const bool is_referent = referent && name == "referent" && declaring_class == "java.lang.ref.Reference";
  shape.references.push_back({offset, is_referent ? *referent : names_.add_field(declaring_class, name, false)});
}

Result<const Shape*> ClassTable::find_shape(uint64_t class_address, bool is_array) {
  const std::lock_guard lock(shape_lock_);
  const auto& shapes = is_array ? array_shapes_ : instance_shapes_;
  if (const auto found = shapes.find(class_address); found != shapes.end()) return found->second;
  if (dump_.shapes.size() >> ObjectRecords::kShapeBits != 0) {
    return make_error("the classes with objects exceed the limit of 2^{}", ObjectRecords::kShapeBits);
  }
  if (is_array) return add_array_shape(class_address);
  return add_instance_shape(class_address);
}

const Shape* ClassTable::try_find_shape(uint64_t class_address, bool is_array) {
  return find_shape(class_address, is_array).value_or(nullptr);
}

const Shape* ClassTable::add_shape(Shape shape) {
  shape.index = dump_.shapes.size();
  return &dump_.shapes.emplace_back(std::move(shape));
}

Result<const Shape*> ClassTable::add_instance_shape(uint64_t class_address) {
  constexpr size_t kMaxHierarchyDepth = 1000;
  std::vector<const DumpedClass*> hierarchy;
  for (uint64_t address = class_address; address != 0 || hierarchy.empty(); address = hierarchy.back()->superclass) {
    const auto entry = class_indexes_.find(address);
    if (entry == class_indexes_.end()) return nullptr;
    hierarchy.push_back(&dump_.classes[entry->second]);
    if (hierarchy.size() > kMaxHierarchyDepth) {
      return make_error("class {:#x} has more than {} superclasses", class_address, kMaxHierarchyDepth - 1);
    }
  }

  Shape shape{.kind = Shape::kInstance, .type = hierarchy[0]->type, .class_address = class_address};
  std::optional<LabelId> referent;
  for (const DumpedClass* declaring : hierarchy) {
    const std::string& declaring_class = names_.get_type_name(declaring->type);
    if (declaring_class == "java.lang.String") shape.kind = Shape::kString;
    if (declaring_class == "java.nio.DirectByteBuffer") shape.kind = Shape::kDirectBuffer;
    if (declaring_class == "java.lang.ClassValue$ClassValueMap") shape.kind = Shape::kClassValueMap;
    if (!referent) referent = get_referent_label(declaring_class);
    for (const DumpedClass::Field& field : declaring->fields) add_field(shape, declaring_class, field, referent);
    if (shape.field_bytes > Input::kMaxReadBytes) {
      return make_error("class {:#x} has more than {} bytes of fields", class_address, Input::kMaxReadBytes);
    }
  }
  return instance_shapes_[class_address] = add_shape(std::move(shape));
}

const Shape* ClassTable::add_array_shape(uint64_t class_address) {
  // JDK 5 gives the element class instead of the array class.
  std::string name = names_.get_type_name(get_type(class_address));
  if (!name.ends_with("[]")) name += "[]";
  return array_shapes_[class_address] =
             add_shape({Shape::kReferenceArray, kReferenceType, names_.add_type(name), class_address});
}

}  // namespace jvmwatch::heap
