#include "analysis/heap/name_table.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>

#include "analysis/jvm/java_names.h"
#include "base/text.h"

namespace jvmwatch::heap {

using Step = v1::PathStep;

namespace {

// Whether `name` is a JDK class that, or whose enclosing class, has a name with one of the space-separated `suffixes`.
bool has_jdk_suffix(std::string_view name, std::string_view suffixes) {
  if (!name.starts_with("java.util.") && !name.starts_with("java.lang.ThreadLocal$")) return false;
  return std::ranges::any_of(split(name, '$'), [&](std::string_view part) {
    return std::ranges::any_of(split(suffixes, ' '), [&](std::string_view suffix) { return part.ends_with(suffix); });
  });
}

// The JDK's own types are recognized by name, because a dump does not record interfaces.
TypeTraits get_traits_by_name(std::string_view name) {
  if (name.ends_with("[]")) return {.is_jdk = is_jdk_class(name), .is_array = true};
  const bool is_collection = has_jdk_suffix(
      name, "Map Set List Queue Deque Vector Hashtable Properties Collection Collections ReferenceArray");
  return {.is_jdk = is_jdk_class(name),
          .is_collection = is_collection,
          .is_collection_part = is_collection && name.contains('$'),
          .is_queue = is_collection && has_jdk_suffix(name, "Queue Deque LinkedList"),
          .is_closeable = name == "java.lang.AutoCloseable"};
}

// Maps hashes to ids, so that no name is stored twice. A name whose hash is taken has the next free number.
using IdsByHash = boost::unordered_flat_map<uint64_t, uint32_t>;

// Advances `hash` to the number that the name has, or can have.
std::optional<uint32_t> find_id(const IdsByHash& ids, uint64_t& hash, const auto& is_equal) {
  for (auto entry = ids.find(hash); entry != ids.end(); entry = ids.find(++hash)) {
    if (is_equal(entry->second)) return entry->second;
  }
  return std::nullopt;
}

uint64_t hash_label(const Label& label) {
  std::string key;
  key.reserve(label.name.size() + label.thread.size() + 2);
  key.append(1, static_cast<char>(label.kind)).append(label.name).append(1, '\0').append(label.thread);
  return std::hash<std::string>()(key);
}

bool is_same_label(const Label& a, const Label& b) {
  return a.kind == b.kind && a.name == b.name && a.thread == b.thread;
}

}  // namespace

RootRank get_root_rank(const Label& label) {
  switch (label.kind) {
    case Step::LOADED_CLASS:
      return kClassRoot;
    case Step::JNI_GLOBAL:
      return kJniRoot;
    case Step::THREAD:
      return kThreadRoot;
    case Step::JVM_ROOT:
      return kJvmRoot;
    default:
      return label.is_application()   ? kApplicationFrameRoot
             : label.is_outside_jdk() ? kLibraryFrameRoot
                                      : kJdkFrameRoot;
  }
}

void normalize_numbered_names(std::span<std::string> names) {
  std::unordered_map<std::string, size_t> group_sizes;
  for (const std::string& name : names) ++group_sizes[normalize_name(name)];
  for (std::string& name : names) {
    if (std::string normalized = normalize_name(name); group_sizes[normalized] > 1) name = std::move(normalized);
  }
}

struct NameTable::Index {
  IdsByHash types;
  IdsByHash labels;
};

NameTable::~NameTable() = default;

NameTable::NameTable() : index_(std::make_unique<Index>()) {
  add_type("(other)");
  const Label fixed_labels[] = {
      {Step::JVM_LINK, "weak referent"},
      {Step::SOFT_REFERENT, "java.lang.ref.SoftReference.referent"},
      {Step::FINALIZER_REFERENT, "java.lang.ref.Finalizer.referent"},
      {.kind = Step::ELEMENTS, .name = "[]", .is_in_collection = true},
      {Step::JVM_LINK, "class"},
      {Step::JVM_LINK, "class loader"},
      {Step::JVM_LINK, "superclass"},
      {Step::JVM_LINK, "constant pool"},
      {Step::JVM_LINK, "stack"},
      {Step::JVM_LINK, "internal field"},
      {Step::JVM_LINK, "other fields"},
      {Step::LOADED_CLASS},
      {Step::JNI_GLOBAL},
  };
  for (const Label& label : fixed_labels) add_label(label);
}

TypeId NameTable::add_type(const std::string& name) {
  const uint64_t fingerprint = std::hash<std::string>()(name);
  uint64_t hash = fingerprint;
  if (const auto known = find_id(index_->types, hash, [&](TypeId id) { return types_[id] == name; })) return *known;
  types_.push_back(name);
  traits_.emplace_back(get_traits_by_name(name)).fingerprint = fingerprint;
  return index_->types[hash] = types_.size() - 1;
}

std::optional<TypeId> NameTable::find_type(std::string_view name) const {
  uint64_t hash = std::hash<std::string_view>()(name);
  return find_id(index_->types, hash, [&](TypeId id) { return types_[id] == name; });
}

std::optional<LabelId> NameTable::find_field(const std::string& qualified_name, bool is_static) const {
  const Label label{is_static ? Step::STATIC_FIELD : Step::FIELD, qualified_name};
  uint64_t hash = hash_label(label);
  return find_id(index_->labels, hash, [&](LabelId id) { return is_same_label(labels_[id], label); });
}

void NameTable::add_supertype(TypeId type, TypeId supertype) {
  TypeTraits& traits = traits_[type];
  traits.is_closeable = traits.is_closeable || traits_[supertype].is_closeable;
  // Map.Entry does not make a collection: applications implement it for pairs.
  if (traits.is_jdk || traits.is_array || types_[supertype] == "java.util.Map$Entry") return;
  traits.is_collection = traits.is_collection || traits_[supertype].is_collection;
  traits.is_queue = traits.is_queue || traits_[supertype].is_queue;
}

void NameTable::classify_names() {
  for (TypeId type = 0; type < types_.size(); ++type) {
    TypeTraits& traits = traits_[type];
    const size_t end = types_[type].find('$');
    if (traits.is_jdk || traits.is_array || end == std::string::npos) continue;
    const auto outer = find_type(std::string_view(types_[type]).substr(0, end));
    if (!outer || !traits_[*outer].is_collection) continue;
    traits.is_collection = traits.is_collection_part = true;
    traits.is_queue = traits.is_queue || traits_[*outer].is_queue;
  }
  std::vector<TypeId> declaring_types(labels_.size());
  std::vector<uint32_t> field_counts(types_.size());
  for (LabelId id = 0; id < labels_.size(); ++id) {
    Label& label = labels_[id];
    const auto type = label.kind == Step::FIELD ? find_type(get_declaring_class(label.name)) : std::nullopt;
    classify_label(label, type);
    if (type && *type != kUnknownType) ++field_counts[declaring_types[id] = *type];
  }
  for (LabelId id = 0; id < labels_.size(); ++id) labels_[id].is_only_field = field_counts[declaring_types[id]] == 1;
  is_classified_ = true;
}

void NameTable::classify_label(Label& label, std::optional<TypeId> declaring_type) const {
  const bool is_method = (label.kind == Step::STACK_LOCAL || label.kind == Step::JNI_LOCAL) && !label.name.empty();
  if (!label.is_field() && !is_method) return;
  const std::string_view declaring_class = get_declaring_class(label.name);
  label.origin = origins.get_origin(declaring_class);
  if (label.kind != Step::FIELD) return;
  label.is_in_collection =
      (declaring_type ? traits_[*declaring_type] : get_traits_by_name(declaring_class)).is_collection;
}

LabelId NameTable::add_label(Label label) {
  uint64_t hash = hash_label(label);
  label.fingerprint = hash;
  const auto known = find_id(index_->labels, hash, [&](LabelId id) { return is_same_label(labels_[id], label); });
  if (known) return *known;
  if (is_classified_) classify_label(label, find_type(get_declaring_class(label.name)));
  labels_.push_back(std::move(label));
  return index_->labels[hash] = labels_.size() - 1;
}

LabelId NameTable::add_field(const std::string& declaring_class, std::string_view name, bool is_static) {
  Label label{is_static ? Step::STATIC_FIELD : Step::FIELD};
  label.name.reserve(declaring_class.size() + 1 + name.size());
  label.name.append(declaring_class).append(1, '.').append(to_valid_utf8(name));
  return add_label(std::move(label));
}

LabelId NameTable::add_root(Step::Kind kind, std::string_view name, std::string_view thread) {
  return add_label({kind, std::string(name), std::string(thread)});
}

}  // namespace jvmwatch::heap
