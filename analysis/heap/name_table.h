#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/jvm/class_origins.h"
#include "jvmwatch/v1/heap.pb.h"

namespace jvmwatch::heap {

using TypeId = uint32_t;   // A class name. Classes of the same name in different loaders share one id
using LabelId = uint32_t;  // An edge label, such as a field or a kind of GC root

constexpr TypeId kUnknownType = 0;

enum FixedLabel : LabelId {
  kWeakReferent,  // Includes phantom references
  kSoftReferent,
  kFinalizerReferent,
  kElement,  // This and all that follow are strong
  kClassLink,
  kLoaderLink,
  kSuperclass,
  kConstantPool,
  kStackLink,
  kHiddenField,
  kOtherFields,
  kLoadedClass,
  kJniGlobal,
};

struct Label {
  v1::PathStep::Kind kind{};
  std::string name;
  std::string thread;
  v1::ClassOrigin origin{};       // Of the class that declares the field or method; UNKNOWN for other labels
  bool is_in_collection = false;  // An array element, or an instance field of a collection class
  bool is_only_field = false;     // Its class declares no other instance field that is a reference
  uint32_t fingerprint = 0;       // Stable across analyses, unlike the LabelId

  bool is_field() const { return kind == v1::PathStep::FIELD || kind == v1::PathStep::STATIC_FIELD; }
  bool is_application() const { return origin == v1::CLASS_ORIGIN_APPLICATION; }
  bool is_outside_jdk() const { return is_application() || origin == v1::CLASS_ORIGIN_LIBRARY; }
};

struct TypeTraits {
  bool is_jdk = false;
  bool is_array = false;
  bool is_collection = false;       // A subtype of one of the JDK's collection types, or a class nested in one
  bool is_collection_part = false;  // A class nested in a collection, such as a node, an entry or a view
  bool is_queue = false;            // Includes the classes nested in a queue
  bool is_closeable = false;
  uint32_t fingerprint = 0;  // Stable across analyses, unlike the TypeId
};

// GC roots in order of preference: a path from a later rank is used only for objects that no earlier rank reaches.
// A thread is always its own root: no path from another root passes through it.
enum RootRank {
  kClassRoot,
  kJniRoot,
  kApplicationFrameRoot,
  kLibraryFrameRoot,
  kThreadRoot,
  kJdkFrameRoot,
  kJvmRoot,
  kRootRankCount
};
RootRank get_root_rank(const Label& label);

// "a.B" of the field or method "a.B.name".
inline std::string_view get_declaring_class(std::string_view member) { return member.substr(0, member.rfind('.')); }

// Replaces "pool-1-thread-2" and "pool-1-thread-3" with "pool-N-thread-N". A name with no equivalent is unchanged.
void normalize_numbered_names(std::span<std::string> names);

// Interned class names and edge labels. Classes are named as in Java source.
class NameTable {
 public:
  NameTable();
  ~NameTable();

  TypeId add_type(const std::string& name);
  LabelId add_field(const std::string& declaring_class, std::string_view name, bool is_static);
  LabelId add_root(v1::PathStep::Kind kind, std::string_view name, std::string_view thread = {});

  std::optional<TypeId> find_type(std::string_view name) const;
  std::optional<LabelId> find_field(const std::string& qualified_name, bool is_static) const;

  // Call for every superclass and interface of `type` that is known, direct or not.
  void add_supertype(TypeId type, TypeId supertype);

  // Call once the supertypes and `origins` are complete. Until then, labels have only their names and fingerprints.
  void classify_names();

  const TypeTraits& get_traits(TypeId id) const { return traits_[id]; }
  size_t get_type_count() const { return types_.size(); }
  const std::string& get_type_name(TypeId id) const { return types_[id]; }
  size_t get_label_count() const { return labels_.size(); }
  const Label& get_label(LabelId id) const { return labels_[id]; }

  ClassOrigins origins;

 private:
  struct Index;

  LabelId add_label(Label label);
  void classify_label(Label& label, std::optional<TypeId> declaring_type) const;

  std::vector<std::string> types_;
  std::vector<TypeTraits> traits_;
  std::vector<Label> labels_;
  std::unique_ptr<Index> index_;
  bool is_classified_ = false;
};

}  // namespace jvmwatch::heap
