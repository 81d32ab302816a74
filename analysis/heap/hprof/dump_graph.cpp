#include "analysis/heap/hprof/dump_graph.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <map>
#include <unordered_set>

#include "analysis/heap/hprof/string_reader.h"
#include "analysis/heap/jdk_classes.h"

namespace jvmwatch::heap {

using Step = v1::PathStep;

DumpGraph::DumpGraph(ByteSource& source, std::span<const uint64_t> sample_handles, std::string_view command,
                     const Workers& workers, bool has_contents)
    : source_(source),
      dump_(parse_dump(source, names, workers, has_contents)),
      index_(std::in_place, dump_.records, workers),
      resolved_(resolve_references(dump_.records, *index_, workers)),
      sizes_(dump_, *index_) {
  id_limit = dump_.records.words.size();
  set_object_memory(dump_.records.words.begin(), sizeof(uint32_t));
  object_count = index_->get_object_count();
  reference_bytes = sizes_.get_reference_bytes();
  source.on_progress = nullptr;
  add_layouts();
  add_classes();
  add_superclasses();
  const Strings strings = read_strings(source);
  names.origins = ClassOrigins(command);
  add_origins(strings);
  add_dumped_roots(strings, sample_handles);
  add_class_values();
  index_.reset();
  dump_.records.directory = {};
  if (dump_.is_truncated) {
    add_orphan_roots("through the missing part of the dump");
  } else if (lacks_virtual_stacks()) {
    add_orphan_roots("probably on a virtual thread's stack");
  }
}

// JDK 21 dumps parked virtual threads without the references in their frames.
bool DumpGraph::lacks_virtual_stacks() const {
  const auto has_name = [&](TypeId type, std::string_view name) { return names.get_type_name(type) == name; };
  Buffer<Edge> ignored;
  return std::ranges::any_of(dump_.shapes,
                             [&](const Shape& shape) { return has_name(shape.type, "jdk.internal.vm.StackChunk"); }) &&
         std::ranges::none_of(roots, [&](const Root& root) {
           return names.get_label(root.label).kind == Step::THREAD &&
                  has_name(scan_object(root.object, ignored).type, "java.lang.VirtualThread");
         });
}

template <typename GetLabel>
[[gnu::always_inline]] inline void DumpGraph::add_edges(const uint32_t* slots, size_t count, const GetLabel& get_label,
                                                        Buffer<Edge>& edges) const {
  const bool is_wide = !resolved_.high_slots.empty();
  Edge* out = edges.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    uint64_t code = slots[i];
    if (is_wide) [[unlikely]] {
      code |= uint64_t{resolved_.high_slots[slots + i - dump_.records.words.begin()]} << 32;
    }
    // Without a branch, because nulls are unpredictable.
    *out = {code - 1, get_label(i), 0};
    out += code != 0 ? 1 : 0;
  }
  edges.set_end(out);
}

ObjectInfo DumpGraph::scan_object(ObjectId object, Buffer<Edge>& edges) const {
  const uint32_t* record = get_record(object);
  const ScanLayout& layout = layouts_[ObjectRecords::get_shape(*record)];
  if (layout.class_object != ObjectIndex::kNone) [[unlikely]] {
    edges.push({layout.class_object, kClassLink, 0});
  }
  if (layout.kind <= Shape::kDirectBuffer) {
    add_edges(
        record + layout.words_before_slots, layout.reference_count,
        [references = layout.references](size_t i) { return references[i].label; }, edges);
    return {layout.type, 0, layout.bytes, layout.kind == Shape::kDirectBuffer ? record[1] : 0};
  }
  if (layout.kind == Shape::kClass) [[unlikely]] {
    const DumpedClass& dumped = dump_.classes[record[1]];
    edges.append(dumped.edges);
    return {layout.type, 0, sizes_.get_class_bytes(dumped)};
  }
  const uint64_t length = ObjectRecords::read_length(record);
  const uint64_t bytes = sizes_.align(sizes_.get_array_header_bytes() + length * layout.bytes);
  if (layout.kind == Shape::kPrimitiveArray) return {layout.type, 0, bytes};
  if (count_slices(length) == 0) add_edges(record, length, [](size_t) { return kElement; }, edges);
  return {layout.type, count_slices(length), bytes};
}

void DumpGraph::scan_slice(ObjectId array, uint32_t slice, Buffer<Edge>& edges) const {
  const uint32_t* record = get_record(array);
  const uint64_t first = uint64_t{slice} * kSliceLength;
  const uint64_t count = std::min<uint64_t>(ObjectRecords::read_length(record) - first, kSliceLength);
  add_edges(record + first, count, [](size_t) { return kElement; }, edges);
}

void DumpGraph::add_layouts() {
  for (const Shape& shape : dump_.shapes) {
    const uint32_t bytes = shape.kind == Shape::kReferenceArray   ? reference_bytes
                           : shape.kind == Shape::kPrimitiveArray ? get_primitive_size(shape.element_type)
                                                                  : sizes_.get_instance_bytes(layouts_.size());
    const uint8_t words_before_slots =
        (shape.kind == Shape::kDirectBuffer ? 2 : 1) + (dump_.has_contents && !shape.value_offsets.empty() ? 2 : 0);
    layouts_.push_back({shape.references.data(), ObjectIndex::kNone, shape.type, bytes,
                        static_cast<uint32_t>(shape.references.size()), shape.kind, words_before_slots});
  }
  for (DumpedClass& dumped : dump_.classes) {
    for (const auto& [address, label] : dumped.references) {
      const ObjectId target = address == 0 ? ObjectIndex::kNone : index_->find(address);
      if (target != ObjectIndex::kNone) dumped.edges.push_back({target, label, 0});
    }
  }
}

void DumpGraph::add_classes() {
  std::unordered_set<uint64_t> permanent{0};
  for (const DumpedClass& dumped : dump_.classes) {
    if (!declares_system_loader(names.get_type_name(dumped.type))) continue;
    const std::string name = names.get_type_name(dumped.type);
    for (const ObjectId loader : find_permanent_loaders(*this, index_->find(dumped.address), name)) {
      permanent.insert(dump_.records.find_address(loader));
    }
  }

  std::map<uint64_t, Loader> by_address;
  boost::unordered_flat_set<uint64_t> unloadable;
  for (const DumpedClass& dumped : dump_.classes) {
    const std::string& name = names.get_type_name(dumped.type);
    if (!name.ends_with("[]")) by_address[dumped.loader].classes.push_back(dumped.type);
    if (permanent.contains(dumped.loader) && !can_unload_without_loader(name)) {
      roots.push_back({index_->find(dumped.address), kLoadedClass});
    } else {
      unloadable.insert(dumped.address);
    }
  }
  for (auto& [address, loader] : by_address) {
    loader.is_permanent = permanent.contains(address);
    if (address != 0) loader.object = index_->find(address);
    if (loader.object != ObjectIndex::kNone) loaders.push_back(std::move(loader));
  }
  for (size_t shape_index = 0; shape_index < dump_.shapes.size(); ++shape_index) {
    const uint64_t address = dump_.shapes[shape_index].class_address;
    if (unloadable.contains(address)) layouts_[shape_index].class_object = index_->find(address);
  }
}

void DumpGraph::add_dumped_roots(const Strings& strings, std::span<const uint64_t> sample_handles) {
  std::unordered_map<uint64_t, size_t> sample_indexes;
  for (size_t i = 0; i < sample_handles.size(); ++i) sample_indexes[sample_handles[i]] = i;
  sample_indexes.erase(0);
  samples.resize(sample_handles.size());

  auto threads = get_thread_names(strings);
  for (const DumpedRoot& root : std::exchange(dump_.roots, {})) {
    const ObjectId object = index_->find(root.address);
    if (object == ObjectIndex::kNone) continue;
    if (const auto sample = sample_indexes.find(root.handle); sample != sample_indexes.end()) {
      samples[sample->second] = object;
    } else if (root.kind == Step::LOADED_CLASS || root.kind == Step::JNI_GLOBAL) {
      roots.push_back({object, root.kind == Step::JNI_GLOBAL ? kJniGlobal : kLoadedClass});
    } else if (root.kind == Step::THREAD) {
      roots.push_back({object, names.add_root(root.kind, threads[root.thread]), root.thread});
    } else if (root.kind == Step::JVM_ROOT) {
      roots.push_back({object, names.add_root(root.kind, root.name)});
    } else {
      roots.push_back({object, names.add_root(root.kind, root.name, threads[root.thread]), root.thread, root.depth});
    }
  }
}

// HPROF omits the instance fields of java.lang.Class, and with them the only references to ClassValue maps.
void DumpGraph::add_class_values() {
  for (const ObjectId map : dump_.records.class_value_maps) {
    if (resolved_.objects.test(map)) roots.push_back({map, names.add_root(Step::JVM_ROOT, "a ClassValue")});
  }
}

// For a dump with missing references, in which every object counts as reachable. Unreferenced objects become roots,
// and then one object of each remaining cycle.
void DumpGraph::add_orphan_roots(std::string_view reason) {
  Buffer<Edge> stack;
  const auto scan_with_slices = [&](ObjectId object) {
    for (uint32_t slice = scan_object(object, stack).slice_count; slice > 0; --slice) {
      scan_slice(object, slice - 1, stack);
    }
  };
  Bitmap referenced(id_limit);
  resolved_.objects.for_each([&](ObjectId object) {
    for (scan_with_slices(object); !stack.empty();) referenced.set(stack.pop().target);
  });

  Bitmap reached(id_limit);
  const auto mark_from = [&](ObjectId start) {
    for (stack.push({start, kElement, 0}); !stack.empty();) {
      if (const ObjectId object = stack.pop().target; reached.set(object)) scan_with_slices(object);
    }
  };
  for (const Root& root : roots) mark_from(root.object);
  const LabelId label = names.add_root(Step::JVM_ROOT, reason);
  for (const bool include_cycles : {false, true}) {
    resolved_.objects.for_each([&](ObjectId object) {
      if (reached.test(object) || (!include_cycles && referenced.test(object))) return;
      if (names.get_type_name(get_shape(object).type).starts_with("jdk.internal.vm.Filler")) return;
      roots.push_back({object, label});
      mark_from(object);
    });
  }
}

Frames DumpGraph::read_stack(uint32_t thread) const {
  const DumpedStacks& stacks = dump_.stacks;
  const auto serial = stacks.trace_by_thread.find(thread);
  if (serial == stacks.trace_by_thread.end() || !stacks.traces.contains(serial->second)) return {};
  Frames frames;
  for (const uint32_t index : stacks.traces.at(serial->second)) {
    v1::StackFrame& frame = *frames.Add() = stacks.frames[index];
    frame.set_origin(names.origins.get_origin(frame.class_name()));
  }
  return frames;
}

void DumpGraph::add_superclasses() {
  constexpr int kMaxHierarchyDepth = 32;
  boost::unordered_flat_map<uint64_t, const DumpedClass*> by_address;
  for (const DumpedClass& dumped : dump_.classes) by_address[dumped.address] = &dumped;
  for (const DumpedClass& dumped : dump_.classes) {
    auto super = by_address.find(dumped.superclass);
    for (int depth = 0; depth < kMaxHierarchyDepth && super != by_address.end(); ++depth) {
      names.add_supertype(dumped.type, super->second->type);
      super = by_address.find(super->second->superclass);
    }
  }
}

std::optional<ObjectId> DumpGraph::find_thread_name(const DumpedRoot& root) {
  if (root.kind != Step::THREAD || index_->find(root.address) == ObjectIndex::kNone) return std::nullopt;
  return read_reference_field(*this, index_->find(root.address), names.add_field("java.lang.Thread", "name", false),
                              scratch_);
}

// The protection domain is among the class's hidden references.
std::optional<ObjectId> DumpGraph::find_code_location(const DumpedClass& dumped) {
  if (code_location_fields_.empty()) {
    code_location_fields_ = {names.add_field("java.security.ProtectionDomain", "codesource", false),
                             names.add_field("java.security.CodeSource", "location", false),
                             names.add_field("java.net.URL", "file", false)};
  }
  for (const auto& [address, label] : dumped.references) {
    if (dumped.loader == 0 || label != kHiddenField || address == 0 || index_->find(address) == ObjectIndex::kNone)
      continue;
    std::optional<ObjectId> object = index_->find(address);
    for (const LabelId field : code_location_fields_) {
      if (object) object = read_reference_field(*this, *object, field, scratch_);
    }
    if (object) return object;
  }
  return std::nullopt;
}

DumpGraph::Strings DumpGraph::read_strings(ByteSource& source) {
  const LabelId value_field = names.add_field("java.lang.String", "value", false);
  struct CharacterArray {
    ObjectId string;
    ObjectId array;
    bool is_utf16;
  };
  Strings strings;
  std::vector<CharacterArray> arrays;
  const auto add_string = [&](std::optional<ObjectId> string) {
    if (!string || !strings.try_emplace(*string).second) return;
    // Up to JDK 8, Thread.name may be a char[].
    const bool is_string = get_shape(*string).kind == Shape::kString;
    const auto array = is_string ? read_reference_field(*this, *string, value_field, scratch_) : string;
    if (array) arrays.push_back({*string, *array, is_string && ObjectRecords::get_value(*get_record(*string)) != 0});
  };
  for (const DumpedRoot& root : dump_.roots) add_string(find_thread_name(root));
  for (const DumpedClass& dumped : dump_.classes) add_string(find_code_location(dumped));
  // In file order, so that a gzip stream is decompressed at most once more.
  std::ranges::sort(arrays, {}, &CharacterArray::array);
  StringReader reader(source, dump_);
  for (const auto& [string, array, is_utf16] : arrays) {
    strings[string] = reader.read(array, is_utf16);
  }
  return strings;
}

void DumpGraph::add_origins(const Strings& strings) {
  const auto get_location = [&](const DumpedClass& dumped) {
    const auto location = find_code_location(dumped);
    return location ? strings.at(*location) : std::string();
  };
  const LabelId main_field = names.add_field(std::string(kLauncherClass), kMainClassField, true);
  for (const DumpedClass& launcher : dump_.classes) {
    const auto field = std::ranges::find(launcher.references, main_field, &DumpedClass::Reference::label);
    if (field == launcher.references.end()) continue;
    const auto main = std::ranges::find(dump_.classes, field->address, &DumpedClass::address);
    if (main != dump_.classes.end()) names.origins.set_main_class(names.get_type_name(main->type), get_location(*main));
    break;
  }
  for (const DumpedClass& dumped : dump_.classes) {
    const std::string& name = names.get_type_name(dumped.type);
    if (names.origins.needs_location(name)) names.origins.add_class(name, get_location(dumped));
  }
}

std::unordered_map<uint32_t, std::string> DumpGraph::get_thread_names(const Strings& strings) {
  std::vector<uint32_t> threads;
  std::vector<std::string> thread_names;
  for (const DumpedRoot& root : dump_.roots) {
    if (const auto name = find_thread_name(root)) {
      threads.push_back(root.thread);
      thread_names.push_back(exact_thread_names_[root.thread] = strings.at(*name));
    }
  }
  normalize_numbered_names(thread_names);
  std::unordered_map<uint32_t, std::string> result;
  for (size_t i = 0; i < threads.size(); ++i) result[threads[i]] = std::move(thread_names[i]);
  return result;
}

}  // namespace jvmwatch::heap
