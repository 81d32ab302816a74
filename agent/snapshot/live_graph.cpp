#include "agent/snapshot/live_graph.h"

#include <sys/mman.h>

#include <bit>
#include <format>
#include <map>
#include <ranges>

#include "agent/hotspot/zgc_heap.h"
#include "analysis/heap/jdk_classes.h"
#include "analysis/heap/queries/query_heap.h"
#include "analysis/jvm/java_names.h"

namespace jvmwatch {
namespace {

using heap::Edge;

// Cache misses on object headers dominate the traversal, so headers are prefetched this many edges ahead.
constexpr uint32_t kPrefetchDistance = 8;

// An object's referents often follow it in memory.
void prefetch_neighborhood(uintptr_t object) {
  __builtin_prefetch(reinterpret_cast<const void*>(object));
  __builtin_prefetch(reinterpret_cast<const void*>(object + 64));
}

// Calls `visit` with each value in `slots`, read as a pointer and as a compressed pointer.
void for_each_pointer(const ObjectLayout& layout, AddressRange slots, const auto& visit) {
  for (uintptr_t slot = slots.start; slot < slots.end; slot += layout.reference_bytes) {
    if (slot % 8 == 0) {
      const auto word = read_memory<uintptr_t>(slot);
      visit(layout.zgc_heap != nullptr ? layout.zgc_heap->try_load_pointer(word) : word);
    }
    if (layout.reference_bytes == 4) visit(layout.decode_oop(read_memory<uint32_t>(slot)));
  }
}

uintptr_t get_handle_address(jobject handle) { return reinterpret_cast<uintptr_t>(handle); }

}  // namespace

LiveGraph::LiveGraph(const ObjectLayout& layout, const ClassMetadata& metadata, const RootSet& handles,
                     const JavaStacks* stacks, void (*reject_layout)(std::string_view reason))
    : layout_(layout),
      metadata_(metadata),
      stacks_(stacks),
      used_ranges_(handles.used_ranges),
      reject_layout_(reject_layout) {
  id_limit = layout.heap_bytes >> 3;
  set_object_memory(reinterpret_cast<const void*>(layout.heap_start), 8);
  reference_bytes = layout.reference_bytes;
  check_layout(id_limit >> heap::kObjectIdBits == 0, "heap size");
  const uintptr_t mirror = layout.resolve_handle(get_handle_address(handles.classes.front()));
  check_layout(mirror != 0, "references");
  check_layout(metadata.get_name(layout.get_klass(mirror)) == "java.lang.Class", "object headers");
  if (stacks != nullptr) names.origins = stacks->get_origins();
  build_class_table(layout.get_klass(mirror));
  // A conservative scan may read any heap address, including uncommitted ones.
  if (chunk_.size != 0 && used_ranges_.empty())
    mprotect(reinterpret_cast<void*>(layout.heap_start), layout.heap_bytes, PROT_READ);
  add_classes(handles);
  add_roots(handles);
}

v1::HeapAnalysis LiveGraph::analyze(const heap::AnalysisOptions& options) {
  v1::HeapAnalysis result = heap::query_heap(*this, options);
  for (const v1::HeapClass& type : result.classes()) {
    if (type.name() != names.get_type_name(heap::kUnknownType)) continue;
    check_layout(type.instances() * 100 <= result.objects(),
                 std::format("{} of {} objects have no known class", type.instances(), result.objects()));
  }
  return result;
}

void LiveGraph::check_layout(bool condition, std::string_view subject) const {
  if (!condition) reject_layout_(std::format("unexpected object layout in this JVM ({})", subject));
}

uintptr_t LiveGraph::resolve_ambiguous_pointer(uintptr_t pointer) const {
  const auto is_used = [&](uintptr_t address) {
    const auto range = std::ranges::upper_bound(used_ranges_, address, {}, &AddressRange::end);
    return used_ranges_.empty() || (range != used_ranges_.end() && range->start <= address);
  };

  if (pointer % layout_.alignment != 0 || !layout_.is_in_heap(pointer) || !layout_.is_in_heap(pointer + 15)) return 0;
  if (!is_used(pointer) || !is_used(pointer + layout_.length_offset - 1)) return 0;
  const uintptr_t object = layout_.resolve_pointer(pointer);
  return is_used(object) && find_slot(layout_.get_klass(object)).klass != 0 ? object : 0;
}

void LiveGraph::build_class_table(uintptr_t class_klass) {
  const std::vector<uintptr_t> classes = metadata_.list_classes(class_klass);
  class_table_.resize(std::bit_ceil(3 * classes.size()));
  hash_shift_ = 64 - std::countr_zero(class_table_.size());
  for (const uintptr_t klass : classes) add_class_info(klass);
  for (const uintptr_t klass : classes) add_supertypes(find_slot(klass));
  check_layout(loader_offset_ != 0, "fields of java.lang.Class");
}

void LiveGraph::add_supertypes(const ClassInfo& info) {
  if (info.kind != ClassInfo::kInstance) return;
  for (uintptr_t super = metadata_.get_superclass(info.klass); super != 0; super = metadata_.get_superclass(super)) {
    names.add_supertype(info.type, find_slot(super).type);
  }
  for (const uintptr_t interface : metadata_.get_interfaces(info.klass))
    names.add_supertype(info.type, find_slot(interface).type);
}

void LiveGraph::add_class_info(uintptr_t klass) {
  const ClassMetadata::Layout class_layout = metadata_.get_layout(klass);
  const std::string name = metadata_.get_name(klass);
  ClassInfo info{.klass = klass, .type = names.add_type(name), .bytes = class_layout.base_bytes};
  if (class_layout.kind == ClassMetadata::Layout::kInstance) {
    const ClassInfo& inherited = find_slot(metadata_.get_superclass(klass));
    info.kind = name == "java.lang.Class"              ? ClassInfo::kMirror
                : name == "java.nio.DirectByteBuffer"  ? ClassInfo::kDirectBuffer
                : name == "jdk.internal.vm.StackChunk" ? ClassInfo::kStackChunk
                                                       : inherited.kind;
    info.referent = inherited.referent ? inherited.referent : heap::get_referent_label(name);
    info.value_offset = inherited.value_offset;
    add_fields(info, inherited);
  } else {
    info.kind = class_layout.kind == ClassMetadata::Layout::kReferenceArray ? ClassInfo::kReferenceArray
                                                                            : ClassInfo::kPrimitiveArray;
    info.element_shift = class_layout.element_shift;
  }
  find_slot(klass) = info;
}

// The oop map gives the references' offsets, and the field table their names. The two must agree.
void LiveGraph::add_fields(ClassInfo& info, const ClassInfo& inherited) {
  const std::string declaring_class = names.get_type_name(info.type);
  std::map<uint32_t, heap::LabelId> labels;
  for (const auto& [first, count] : metadata_.get_oop_map_blocks(info.klass)) {
    check_layout(first + uint64_t{count} * layout_.reference_bytes <= info.bytes, declaring_class);
    for (uint32_t i = 0; i < count; ++i) labels[first + i * layout_.reference_bytes] = heap::kHiddenField;
  }
  for (const auto& [offset, label] : inherited.references) {
    labels[offset] = label < heap::kElement ? info.referent.value_or(label) : label;
  }
  std::vector<ReferenceField> statics;
  for (const ClassMetadata::Field& field : metadata_.get_fields(info.klass)) {
    if (!field.is_static) record_special_field(declaring_class, field);
    if (!field.is_static && heap::is_value_field(declaring_class, field.name)) {
      info.value_offset = field.offset;
      info.is_value_byte = field.name == "coder";
    }
    if (!field.is_reference) continue;
    if (field.is_static) {
      statics.push_back({field.offset, names.add_field(declaring_class, field.name, true)});
    } else if (heap::is_gc_internal_field(declaring_class, field.name)) {
      labels.erase(field.offset);
    } else if (field.name == "referent" && declaring_class == "java.lang.ref.Reference") {
      labels[field.offset] = heap::kWeakReferent;
    } else {
      // JDK 8 also omits Reference::next from the oop map.
      check_layout(labels.contains(field.offset) || declaring_class == "java.lang.ref.Reference", declaring_class);
      const bool is_loader = info.kind == ClassInfo::kMirror && field.offset == loader_offset_;
      labels[field.offset] = is_loader ? heap::kLoaderLink : names.add_field(declaring_class, field.name, false);
    }
  }
  std::vector<ReferenceField> references;
  references.reserve(labels.size());
  for (const auto& [offset, label] : labels) references.push_back({offset, label});
  info.references = reference_lists_.emplace_back(std::move(references));
  info.statics = reference_lists_.emplace_back(std::move(statics));
}

void LiveGraph::record_special_field(const std::string& declaring_class, const ClassMetadata::Field& field) {
  const auto record_offset = [&](std::string_view type, std::string_view name, uint32_t& offset) {
    if (field.name == name && declaring_class == type) offset = field.offset;
  };
  record_offset("java.lang.Class", "classLoader", loader_offset_);
  record_offset("java.nio.Buffer", "capacity", buffer_.capacity);
  record_offset("java.nio.DirectByteBuffer", "att", buffer_.attachment);
  record_offset("java.nio.MappedByteBuffer", "fd", buffer_.descriptor);
  record_offset("jdk.internal.vm.StackChunk", "size", chunk_.size);
  record_offset("jdk.internal.vm.StackChunk", "sp", chunk_.sp);
  record_offset("jdk.internal.vm.StackChunk", "flags", chunk_.flags);
}

void LiveGraph::add_classes(const RootSet& handles) {
  std::vector<std::pair<uintptr_t, ClassInfo*>> classes;
  std::vector<heap::ObjectId> permanent;
  for (jobject handle : handles.classes) {
    const uintptr_t mirror = layout_.resolve_handle(get_handle_address(handle));
    check_layout(mirror != 0, "references to classes");
    ClassInfo& info = find_slot(layout_.get_mirror_klass(mirror));
    if (info.klass == 0) continue;  // Still being defined
    classes.emplace_back(mirror, &info);
    if (const std::string name = names.get_type_name(info.type); heap::declares_system_loader(name)) {
      permanent.append_range(heap::find_permanent_loaders(*this, to_object_id(mirror), name));
    }
  }
  check_layout(classes.size() * 2 > handles.classes.size(), "class hierarchy");

  std::map<uintptr_t, heap::Loader> by_address;
  for (const auto& [mirror, info] : classes) {
    const uintptr_t address = layout_.read_reference(mirror + loader_offset_);
    heap::Loader& loader = by_address[address];
    if (address != 0) loader.object = to_object_id(address);
    loader.is_permanent = address == 0 || std::ranges::contains(permanent, to_object_id(address));
    const std::string& name = names.get_type_name(info->type);
    if (!name.ends_with("[]")) loader.classes.push_back(info->type);
    info->is_permanent = loader.is_permanent && !heap::can_unload_without_loader(name);
    if (info->is_permanent) roots.push_back({to_object_id(mirror), heap::kLoadedClass});
  }
  for (auto& [address, loader] : by_address) loaders.push_back(std::move(loader));
}

void LiveGraph::add_roots(const RootSet& handles) {
  std::map<jmethodID, std::string> method_names;
  for (const RootSet::RootSource& source : handles.sources) method_names[source.method];
  for (const ClassInfo& info : class_table_) {
    if (info.klass != 0 && metadata_.get_layout(info.klass).kind == ClassMetadata::Layout::kInstance)
      metadata_.resolve_method_names(info.klass, method_names);
  }
  std::vector<heap::LabelId> labels;
  for (const auto& [kind, thread_index, method] : handles.sources) {
    const std::string& thread_name = handles.thread_names[thread_index];
    labels.push_back(kind == v1::PathStep::JNI_GLOBAL ? heap::kJniGlobal
                     : kind == v1::PathStep::THREAD   ? names.add_root(kind, thread_name)
                                                      : names.add_root(kind, method_names[method], thread_name));
  }
  for (const auto& [handle, source_index] : handles.roots) {
    const uintptr_t object = layout_.resolve_handle(get_handle_address(handle));
    if (object != 0) roots.push_back({to_object_id(object), labels[source_index]});
  }
  if (stacks_ != nullptr) add_frame_roots(handles.lacks_locals);
  for (jobject handle : handles.samples) {
    const uintptr_t object = layout_.resolve_handle(get_handle_address(handle));
    samples.push_back(object == 0 ? std::nullopt : std::optional(to_object_id(object)));
  }
}

// The JVM listed its roots earlier, so a reported local variable that is on no stack by now keeps a root without a
// thread.
void LiveGraph::add_frame_roots(bool lacks_locals) {
  FrameRoots::ReportedLocals reported;
  for (const heap::Root& root : roots) {
    if (const heap::Label& label = names.get_label(root.label); label.kind == v1::PathStep::STACK_LOCAL) {
      reported.try_emplace(root.object, label.name);
    }
  }
  // Comparing addresses is enough for reported objects, and reads no memory that might be uncommitted.
  const auto scan_slots = [&](AddressRange slots, Buffer<Edge>& edges) {
    if (lacks_locals) return scan_ambiguous_slots(slots, edges);
    for_each_pointer(layout_, slots, [&](uintptr_t pointer) {
      if (pointer % layout_.alignment == 0 && layout_.is_in_heap(pointer)) add_edge(pointer, heap::kStackLink, edges);
    });
  };
  const std::vector<JavaStacks::Stack>& stacks = stacks_->get_stacks();
  auto thread_names = stacks | std::views::transform(&JavaStacks::Stack::name) | std::ranges::to<std::vector>();
  heap::normalize_numbered_names(thread_names);
  frame_roots_.emplace(*stacks_, *this);
  std::unordered_map<heap::ObjectId, uint32_t> thread_by_object;
  for (size_t i = 0; i < stacks.size(); ++i) {
    thread_by_object[to_object_id(stacks[i].thread.object)] =
        thread_by_object[to_object_id(stacks[i].thread.mounted_object)] =
            frame_roots_->add_stack(stacks[i].frames, thread_names[i], scan_slots, lacks_locals ? nullptr : &reported);
    thread_objects_.push_back(stacks[i].thread.mounted_object);
  }
  for (heap::Root& root : roots) {
    if (root.thread != heap::kNoThread) reported.erase(root.object);
    const auto thread = thread_by_object.find(root.object);
    if (thread != thread_by_object.end() && names.get_label(root.label).kind == v1::PathStep::THREAD)
      root.thread = thread->second;
  }
  std::erase_if(roots, [&](const heap::Root& root) {
    return root.thread == heap::kNoThread && names.get_label(root.label).kind == v1::PathStep::STACK_LOCAL &&
           !reported.contains(root.object);
  });
}

inline void LiveGraph::add_references(uintptr_t object, std::span<const ReferenceField> fields,
                                      Buffer<Edge>& edges) const {
  Edge* out = edges.reserve(fields.size());
  for (const auto& [offset, label] : fields) {
    const uintptr_t target = layout_.read_reference(object + offset);
    if (target == 0) continue;
    *out++ = {to_object_id(target), label, 0};
  }
  edges.set_end(out);
}

// Last to first, so that the traversal, which pops the newest edge first, visits the elements in allocation order.
void LiveGraph::add_elements(uintptr_t first, uint32_t count, Buffer<Edge>& edges) const {
  Edge* out = edges.reserve(count);
  for (uint32_t i = count; i > 0; --i) {
    const uintptr_t target = layout_.read_reference(first + (i - 1) * layout_.reference_bytes);
    if (target == 0) continue;
    *out++ = {to_object_id(target), heap::kElement, 0};
  }
  edges.set_end(out);
}

heap::ObjectInfo LiveGraph::scan_object(heap::ObjectId id, Buffer<Edge>& edges) const {
  const uintptr_t object = to_address(id);
  if (edges.size() >= kPrefetchDistance) prefetch_neighborhood(to_address(edges.end()[-int{kPrefetchDistance}].target));
  const ClassInfo& info = find_slot(layout_.get_klass(object));
  heap::ObjectInfo result{.type = info.type, .bytes = info.bytes};
  if (!info.is_permanent) [[unlikely]] {
    if (info.klass == 0) return report_invalid_object();
    add_edge(layout_.resolve_handle(metadata_.get_mirror_handle(info.klass)), heap::kClassLink, edges);
  }
  if (info.kind == ClassInfo::kPrimitiveArray || info.kind == ClassInfo::kReferenceArray) {
    const uint64_t length = layout_.get_array_length(object);
    result.bytes = layout_.align_size(info.bytes + (length << info.element_shift));
    if (!layout_.is_in_heap(object + result.bytes - 1)) return report_invalid_object();
    if (info.kind == ClassInfo::kPrimitiveArray) return result;
    result.slice_count = heap::count_slices(length);
    if (result.slice_count == 0) add_elements(object + info.bytes, length, edges);
    return result;
  }
  add_references(object, info.references, edges);
  if (info.kind == ClassInfo::kInstance) return result;
  if (info.kind == ClassInfo::kMirror) result.bytes = scan_mirror(object, edges);
  if (info.kind == ClassInfo::kStackChunk) result.bytes = scan_stack_chunk(object, edges);
  if (info.kind == ClassInfo::kDirectBuffer && buffer_.capacity != 0) {
    const auto is_null = [&](uint32_t offset) { return offset == 0 || layout_.read_reference(object + offset) == 0; };
    if (is_null(buffer_.attachment) && is_null(buffer_.descriptor)) {
      result.off_heap_bytes = read_memory<uint32_t>(object + buffer_.capacity);
    }
  }
  return result;
}

void LiveGraph::scan_slice(heap::ObjectId array, uint32_t slice, Buffer<Edge>& edges) const {
  const uintptr_t object = to_address(array);
  const uint64_t first = uint64_t{slice} * heap::kSliceLength;
  add_elements(object + find_slot(layout_.get_klass(object)).bytes + first * layout_.reference_bytes,
               std::min<uint64_t>(layout_.get_array_length(object) - first, heap::kSliceLength), edges);
}

heap::ObjectInfo LiveGraph::report_invalid_object() const {
  if (layout_.zgc_heap != nullptr) layout_.zgc_heap->record_inconsistency();
  return {};
}

uint64_t LiveGraph::scan_mirror(uintptr_t mirror, Buffer<Edge>& edges) const {
  const ClassInfo& mirrored = find_slot(layout_.get_mirror_klass(mirror));
  if (mirrored.klass != 0 && mirrored.kind != ClassInfo::kReferenceArray &&
      mirrored.kind != ClassInfo::kPrimitiveArray) {
    add_references(mirror, mirrored.statics, edges);
    add_edge(layout_.resolve_handle(metadata_.get_constants_handle(mirrored.klass)), heap::kConstantPool, edges);
    if (const uintptr_t super = metadata_.get_superclass(mirrored.klass); super != 0) {
      add_edge(layout_.resolve_handle(metadata_.get_mirror_handle(super)), heap::kSuperclass, edges);
    }
  }
  return layout_.get_mirror_bytes(mirror);
}

void LiveGraph::scan_ambiguous_slots(AddressRange slots, Buffer<Edge>& edges) const {
  for_each_pointer(layout_, slots,
                   [&](uintptr_t pointer) { add_edge(resolve_ambiguous_pointer(pointer), heap::kStackLink, edges); });
}

// The frames of a parked virtual thread follow the chunk's fields.
AddressRange LiveGraph::get_chunk_stack(uintptr_t chunk) const {
  check_layout(chunk_.size != 0 && chunk_.sp != 0 && chunk_.flags != 0, "stack chunks");
  const uintptr_t start = chunk + find_slot(layout_.get_klass(chunk)).bytes;
  return {start, start + uint64_t{read_memory<uint32_t>(chunk + chunk_.size)} * 8};
}

// ZGC has no bitmap. Instead it keeps the color of the chunk's pointers, until a collection colors each of them.
void LiveGraph::scan_zgc_chunk_slots(uintptr_t chunk, AddressRange slots, Buffer<Edge>& edges) const {
  constexpr uint8_t kIsVisitedByGc = 1 << 3;
  const bool is_visited = (read_memory<uint8_t>(chunk + chunk_.flags) & kIsVisitedByGc) != 0;
  const uintptr_t color = is_visited ? 0 : read_memory<uintptr_t>(get_chunk_stack(chunk).end);
  for (uintptr_t slot = slots.start; slot < slots.end; slot += sizeof(uintptr_t)) {
    const uintptr_t pointer = layout_.zgc_heap->try_load_chunk_pointer(read_memory<uintptr_t>(slot), color);
    add_edge(resolve_ambiguous_pointer(pointer), heap::kStackLink, edges);
  }
}

// Once a collection has moved a chunk, a bitmap after its stack marks the references. Before that only the compiled
// code's oop maps do, so the scan is conservative.
void LiveGraph::scan_chunk_slots(uintptr_t chunk, AddressRange slots, Buffer<Edge>& edges) const {
  constexpr uint8_t kHasBitmap = 1 << 4;
  const AddressRange stack = get_chunk_stack(chunk);
  slots.start = std::max(slots.start, stack.start);
  if (layout_.zgc_heap != nullptr) return scan_zgc_chunk_slots(chunk, slots, edges);
  if ((read_memory<uint8_t>(chunk + chunk_.flags) & kHasBitmap) == 0) return scan_ambiguous_slots(slots, edges);
  for (uintptr_t slot = slots.start; slot < slots.end; slot += layout_.reference_bytes) {
    const uint64_t index = (slot - stack.start) / layout_.reference_bytes;
    if ((read_memory<uint64_t>(stack.end + index / 64 * 8) & get_bit_mask(index)) != 0) {
      add_edge(layout_.read_reference(slot), heap::kStackLink, edges);
    }
  }
}

uint64_t LiveGraph::scan_stack_chunk(uintptr_t chunk, Buffer<Edge>& edges) const {
  constexpr uint64_t kBytesBelowSp = 16;  // The top frame's saved frame pointer may hold a reference
  const auto [start, end] = get_chunk_stack(chunk);
  const uint64_t bytes = layout_.align_size(end - chunk + ((end - start) / layout_.reference_bytes + 63) / 64 * 8);
  if (!layout_.is_in_heap(chunk + bytes - 1)) return 0;
  scan_chunk_slots(chunk, {start + uint64_t{read_memory<uint32_t>(chunk + chunk_.sp)} * 8 - kBytesBelowSp, end}, edges);
  return bytes;
}

void LiveGraph::add_virtual_thread_roots(heap::ObjectId thread) {
  constexpr size_t kMaxChunks = 1024;
  if (stacks_ == nullptr) return;
  const auto continuation =
      heap::read_reference_field(*this, thread, names.add_field("java.lang.VirtualThread", "cont", false), scratch_);
  if (!continuation) return;
  const JavaThreadList& objects = stacks_->get_thread_list();
  std::vector<StackWalker::Frame> frames;
  std::vector<uintptr_t> chunks;
  for (uintptr_t chunk = objects.read_reference_field(to_address(*continuation), "tail");
       chunk != 0 && chunks.size() < kMaxChunks; chunk = objects.read_reference_field(chunk, "parent")) {
    const auto [start, end] = get_chunk_stack(chunk);
    const uintptr_t sp = start + uint64_t{read_memory<uint32_t>(chunk + chunk_.sp)} * 8;
    if (sp < end && layout_.is_in_heap(end - 1)) frames.append_range(stacks_->read_chunk_frames(chunk, {sp, end}));
    chunks.push_back(chunk);
  }
  if (frames.empty()) return;  // Not started, or terminated
  const auto scan_slots = [&](AddressRange slots, Buffer<Edge>& edges) {
    for (const uintptr_t chunk : chunks) {
      if (slots.end > chunk && slots.end <= get_chunk_stack(chunk).end) scan_chunk_slots(chunk, slots, edges);
    }
  };
  const std::string name = normalize_name(objects.read_name(to_address(thread)));
  const uint32_t index = frame_roots_->add_stack(frames, name, scan_slots, nullptr);
  thread_objects_.push_back(to_address(thread));
  roots.push_back({thread, names.add_root(v1::PathStep::THREAD, name), index});
}

}  // namespace jvmwatch
