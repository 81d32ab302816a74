#include "agent/snapshot/hprof_writer.h"

#include <ranges>
#include <unordered_set>

#include "os/child_process.h"

namespace jvmwatch {
namespace {

constexpr uint32_t kIdBytes = 8;
constexpr uint32_t kEmptyTraceSerial = 1;

// `signature` is the first character of a field descriptor.
uint8_t to_hprof_type(char signature) {
  constexpr std::string_view kPrimitiveSignatures = "ZCFDBSIJ";
  constexpr uint8_t kBooleanType = 4;
  const size_t index = kPrimitiveSignatures.find(signature);
  return index == std::string_view::npos ? heap::kReferenceType : kBooleanType + index;
}

uint32_t get_value_bytes(uint8_t type) {
  return type == heap::kReferenceType ? kIdBytes : heap::get_primitive_size(type);
}

// The serial number of both the thread with this Root::thread and its stack trace.
uint32_t to_thread_serial(uint32_t thread) { return kEmptyTraceSerial + 1 + thread; }

}  // namespace

HprofWriter::HprofWriter(LiveGraph& graph, const HeapLayout& layout, int descriptor, bool should_redact, UnixTime time)
    : graph_(graph),
      layout_(layout.objects),
      metadata_(layout.classes),
      should_redact_(should_redact),
      encoder_(descriptor, time),
      class_type_(graph.names.add_type("java.lang.Class")),
      virtual_thread_type_(graph.names.add_type("java.lang.VirtualThread")),
      chunk_type_(graph.names.add_type("jdk.internal.vm.StackChunk")),
      objects_(graph, std::bind_front(&HprofWriter::record_object, this)) {
  if (objects_.get_unknown_count() * 100 > objects_.size()) {
    ChildProcess::exit_rejected(
        std::format("unexpected object layout in this JVM ({} of {} objects have no known class)",
                    objects_.get_unknown_count(), objects_.size()));
  }
  std::unordered_set<heap::ObjectId> listed_threads;
  for (const heap::Root& root : graph.roots) {
    if (graph.names.get_label(root.label).kind == v1::PathStep::THREAD) listed_threads.insert(root.object);
  }
  for (const heap::ObjectId thread : virtual_threads_) {
    if (!listed_threads.contains(thread)) graph.add_virtual_thread_roots(thread);
  }
  std::erase_if(graph.roots, [&](const heap::Root& root) { return !objects_.contains(root.object); });
}

void HprofWriter::record_object(heap::ObjectId id, heap::TypeId type, std::span<const heap::Edge> edges) {
  if (type == class_type_) mirrors_.push_back(graph_.to_address(id));
  if (type == virtual_thread_type_) virtual_threads_.push_back(id);
  if (type != chunk_type_) return;
  for (const heap::Edge& edge : edges) {
    if (edge.label == heap::kStackLink) chunk_referents_.push_back(edge.target);
  }
}

uintptr_t HprofWriter::filter_reference(uintptr_t object) const {
  return object != 0 && objects_.contains(graph_.to_object_id(object)) ? object : 0;
}

uintptr_t HprofWriter::read_mirror_field(uintptr_t mirror, std::string_view name) const {
  const auto field = std::ranges::find_if(mirror_fields_, [&](const auto& entry) { return entry.second == name; });
  return field == mirror_fields_.end() ? 0 : filter_reference(layout_.read_reference(mirror + field->first));
}

uint64_t HprofWriter::write_dump() {
  load_classes();
  write_stack_traces();
  for (const uintptr_t klass : klasses_) write_class(klass, classes_.at(klass));
  write_roots();
  objects_.for_each([&](heap::ObjectId id) { write_object(graph_.to_address(id)); });
  return encoder_.finish();
}

// Readers need the records of all names before the first segment.
void HprofWriter::load_classes() {
  const uintptr_t class_klass = layout_.get_klass(mirrors_.at(0));
  for (const auto& [offset, count] : metadata_.get_oop_map_blocks(class_klass)) {
    for (uint32_t i = 0; i < count; ++i) mirror_fields_[offset + i * layout_.reference_bytes] = "injected";
  }
  for (const ClassMetadata::Field& field : metadata_.get_fields(class_klass)) {
    if (field.is_reference && !field.is_static) mirror_fields_[field.offset] = field.name;
  }
  std::unordered_set<uintptr_t> mirrored;
  for (const uintptr_t mirror : mirrors_) mirrored.insert(layout_.get_mirror_klass(mirror));
  for (const uintptr_t klass : metadata_.list_classes(class_klass)) {
    if (!mirrored.contains(klass)) continue;
    const uintptr_t mirror = filter_reference(layout_.resolve_handle(metadata_.get_mirror_handle(klass)));
    if (mirror == 0) continue;
    klasses_.push_back(klass);
    Class& type = classes_[klass] = {.mirror = mirror, .layout = metadata_.get_layout(klass)};
    type.serial = klasses_.size();
    class_serials_.try_emplace(metadata_.get_name(klass), type.serial);
    const std::string_view name = metadata_.get_internal_name(klass);
    if (type.layout.kind == ClassMetadata::Layout::kPrimitiveArray) type.element_type = to_hprof_type(name.back());
    if (type.layout.kind == ClassMetadata::Layout::kInstance) load_fields(klass, type);

    const uint64_t name_id = encoder_.intern_string(name);
    encoder_.start_record(heap::kLoadClass, 2 * kIdBytes + 8);
    encoder_.write_u4(type.serial);
    encoder_.write_u8(mirror);
    encoder_.write_u4(kEmptyTraceSerial);
    encoder_.write_u8(name_id);
  }
}

// HPROF has no record for the fields of a java.lang.Class, so those become static fields with names such as
// "<classValueMap>", as HotSpot does for the constant pool.
void HprofWriter::load_fields(uintptr_t klass, Class& type) {
  for (const ClassMetadata::Field& field : metadata_.get_fields(klass)) {
    (field.is_static ? type.statics : type.fields)
        .push_back({encoder_.intern_string(field.name), field.offset + (field.is_static ? type.mirror : 0),
                    to_hprof_type(field.type)});
  }
  type.own_field_count = type.fields.size();
  if (const auto super = classes_.find(metadata_.get_superclass(klass)); super != classes_.end())
    type.fields.append_range(super->second.fields);
  for (const Field& field : type.fields) type.field_bytes += get_value_bytes(field.type);

  const auto add_static = [&](std::string_view name, uintptr_t address, uintptr_t object) {
    if (filter_reference(object) != 0)
      type.statics.push_back({encoder_.intern_string(std::format("<{}>", name)), address, heap::kReferenceType});
  };
  for (const auto& [offset, name] : mirror_fields_) {
    if (name != "classLoader") add_static(name, type.mirror + offset, layout_.read_reference(type.mirror + offset));
  }
  add_static("resolved_references", 0, layout_.resolve_handle(metadata_.get_constants_handle(klass)));
}

void HprofWriter::write_stack_traces() {
  const auto write_trace = [&](uint32_t serial, uint32_t thread_serial, std::span<const uint64_t> frame_ids) {
    encoder_.start_record(heap::kStackTrace, 12 + frame_ids.size_bytes());
    encoder_.write_u4(serial);
    encoder_.write_u4(thread_serial);
    encoder_.write_u4(frame_ids.size());
    encoder_.write_values(frame_ids.data(), frame_ids.size(), kIdBytes);
  };
  write_trace(kEmptyTraceSerial, 0, {});
  // A mounted virtual thread shares its stack with its carrier, and owns it here.
  for (const heap::Root& root : graph_.roots) {
    const auto owner = root.thread == heap::kNoThread ? std::nullopt : graph_.find_thread_object(root.thread);
    if (owner && objects_.contains(*owner)) stack_owners_[root.thread] = *owner;
  }
  uint64_t frame_count = 0;
  for (const uint32_t thread : stack_owners_ | std::views::keys) {
    std::vector<uint64_t> frame_ids;
    for (const v1::StackFrame& frame : graph_.read_stack(thread)) {
      constexpr int kUnknownLine = -1, kNativeLine = -3;
      const uint64_t name_ids[] = {encoder_.intern_string(frame.method()), encoder_.intern_string(""),
                                   encoder_.intern_string(frame.file().empty() ? "Unknown Source" : frame.file())};
      encoder_.start_record(heap::kStackFrame, 4 * kIdBytes + 8);
      encoder_.write_u8(frame_ids.emplace_back(++frame_count));
      encoder_.write_values(name_ids, std::size(name_ids), kIdBytes);
      encoder_.write_u4(class_serials_[frame.class_name()]);
      encoder_.write_u4(frame.native() ? kNativeLine : frame.line() > 0 ? frame.line() : kUnknownLine);
    }
    write_trace(to_thread_serial(thread), to_thread_serial(thread), frame_ids);
  }
}

void HprofWriter::write_class(uintptr_t klass, const Class& type) {
  const bool is_array = type.layout.kind != ClassMetadata::Layout::kInstance;
  const auto super = classes_.find(is_array ? klasses_.front() : metadata_.get_superclass(klass));
  const uintptr_t loader = read_mirror_field(type.mirror, "classLoader");
  uint64_t body_bytes = 7 * kIdBytes + 14 + type.own_field_count * (kIdBytes + 1);
  for (const Field& field : type.statics) body_bytes += kIdBytes + 1 + get_value_bytes(field.type);
  encoder_.start_heap_record(heap::kClassDump, body_bytes);
  encoder_.write_u8(type.mirror);
  encoder_.write_u4(kEmptyTraceSerial);
  encoder_.write_u8(super == classes_.end() ? 0 : super->second.mirror);
  encoder_.write_u8(loader);
  encoder_.write_values(nullptr, 4, kIdBytes);  // The signers and the protection domain are among the statics
  encoder_.write_u4(type.field_bytes);
  encoder_.write_u2(0);  // Constant pool entries
  encoder_.write_u2(type.statics.size());
  for (const Field& field : type.statics) {
    encoder_.write_u8(field.name_id);
    encoder_.write_u1(field.type);
    if (field.offset == 0) {
      encoder_.write_u8(layout_.resolve_handle(metadata_.get_constants_handle(klass)));
    } else {
      write_value(field.offset, field.type);
    }
  }
  encoder_.write_u2(type.own_field_count);
  for (const Field& field : type.fields | std::views::take(type.own_field_count)) {
    encoder_.write_u8(field.name_id);
    encoder_.write_u1(field.type);
  }
}

// Readers need a thread's root before those of its frames.
void HprofWriter::write_roots() {
  Bitmap written(graph_.id_limit);
  const auto write_root = [&](heap::HeapTag tag, heap::ObjectId object, std::initializer_list<uint32_t> values) {
    written.set(object);
    encoder_.start_heap_record(tag, kIdBytes + 4 * values.size());
    encoder_.write_u8(graph_.to_address(object));
    encoder_.write_values(values.begin(), values.size(), 4);
  };
  uint32_t last_serial = kEmptyTraceSerial;
  for (const auto& [thread, object] : stack_owners_) {
    last_serial = to_thread_serial(thread);
    write_root(heap::kRootThread, object, {last_serial, last_serial});
  }
  for (const heap::Root& root : graph_.roots) {
    const v1::PathStep::Kind kind = graph_.names.get_label(root.label).kind;
    if (root.label == heap::kLoadedClass) {
      // Any other class is held by its loader.
      if (read_mirror_field(graph_.to_address(root.object), "classLoader") == 0)
        write_root(heap::kRootStickyClass, root.object, {});
    } else if (root.label == heap::kJniGlobal) {
      write_root(heap::kRootJniGlobal, root.object, {0, 0});
    } else if (kind == v1::PathStep::THREAD) {
      if (!written.test(root.object)) write_root(heap::kRootThread, root.object, {++last_serial, kEmptyTraceSerial});
    } else if (stack_owners_.contains(root.thread)) {
      write_root(heap::kRootJavaFrame, root.object, {to_thread_serial(root.thread), root.depth});
    } else {
      write_root(heap::kRootUnknown, root.object, {});
    }
  }
  // The slots of a stack chunk are not fields, so whatever no frame accounts for needs a root.
  for (const heap::ObjectId object : chunk_referents_) {
    if (objects_.contains(object) && !written.test(object)) write_root(heap::kRootUnknown, object, {});
  }
}

void HprofWriter::write_object(uintptr_t object) {
  const auto entry = classes_.find(layout_.get_klass(object));
  if (entry == classes_.end()) return;  // A dead object of an unloaded class, from a stale slot
  const Class& type = entry->second;
  if (type.layout.kind != ClassMetadata::Layout::kInstance) return write_array(object, type);
  if (entry->first == layout_.get_klass(type.mirror)) {
    const auto mirrored = classes_.find(layout_.get_mirror_klass(object));
    if (mirrored != classes_.end() && mirrored->second.mirror == object) return;  // It has a class record
  }
  encoder_.start_heap_record(heap::kInstanceDump, 2 * kIdBytes + 8 + type.field_bytes);
  encoder_.write_u8(object);
  encoder_.write_u4(kEmptyTraceSerial);
  encoder_.write_u8(type.mirror);
  encoder_.write_u4(type.field_bytes);
  for (const Field& field : type.fields) write_value(object + field.offset, field.type);
}

void HprofWriter::write_array(uintptr_t array, const Class& type) {
  const bool is_primitive = type.layout.kind == ClassMetadata::Layout::kPrimitiveArray;
  const uint32_t header_bytes = kIdBytes + 8 + (is_primitive ? 1 : kIdBytes);
  const uint32_t element_bytes = is_primitive ? get_value_bytes(type.element_type) : kIdBytes;
  const uint64_t length = std::min<uint64_t>(layout_.get_array_length(array),
                                             (HprofEncoder::kMaxHeapRecordBytes - 1 - header_bytes) / element_bytes);
  if (length < layout_.get_array_length(array)) ++truncated_array_count_;
  encoder_.start_heap_record(is_primitive ? heap::kPrimitiveArrayDump : heap::kReferenceArrayDump,
                             header_bytes + length * element_bytes);
  encoder_.write_u8(array);
  encoder_.write_u4(kEmptyTraceSerial);
  encoder_.write_u4(length);
  const uintptr_t first = array + type.layout.base_bytes;
  if (is_primitive) {
    encoder_.write_u1(type.element_type);
    encoder_.write_values(should_redact_ ? nullptr : reinterpret_cast<const void*>(first), length, element_bytes);
  } else {
    encoder_.write_u8(type.mirror);
    for (uint64_t i = 0; i < length; ++i) write_value(first + i * layout_.reference_bytes, heap::kReferenceType);
  }
}

void HprofWriter::write_value(uintptr_t address, uint8_t type) {
  if (type == heap::kReferenceType) return encoder_.write_u8(filter_reference(layout_.read_reference(address)));
  encoder_.write_values(should_redact_ ? nullptr : reinterpret_cast<const void*>(address), 1, get_value_bytes(type));
}

}  // namespace jvmwatch
