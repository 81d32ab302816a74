#pragma once

#include "analysis/heap/graph.h"

// Facts about JDK classes that live snapshots and HPROF dumps share.
namespace jvmwatch::heap {

// The label of the referent field, if `class_name` is one of the four kinds of java.lang.ref.Reference.
std::optional<LabelId> get_referent_label(std::string_view class_name);

// Reference.discovered is the garbage collector's internal list, and retains nothing.
bool is_gc_internal_field(std::string_view declaring_class, std::string_view field);

// The primitive fields that HeapQuery.waste reads: String.coder, which is a byte, and some ints.
bool is_value_field(std::string_view declaring_class, std::string_view field);

// Whether the class can be unloaded while its loader is live: a hidden class, other than a lambda's.
bool can_unload_without_loader(std::string_view class_name);

// Returns nullopt if `field` is null or `object` has no such field. `scratch` is overwritten.
std::optional<ObjectId> read_reference_field(const Graph& graph, ObjectId object, LabelId field, Buffer<Edge>& scratch);

bool declares_system_loader(std::string_view class_name);

// Returns the system class loader and its ancestors, whose classes are never unloaded, if the class references it.
// Requires declares_system_loader(class_name).
std::vector<ObjectId> find_permanent_loaders(Graph& graph, ObjectId class_object, const std::string& class_name);

}  // namespace jvmwatch::heap
