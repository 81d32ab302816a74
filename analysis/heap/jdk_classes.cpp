#include "analysis/heap/jdk_classes.h"

namespace jvmwatch::heap {

std::optional<LabelId> get_referent_label(std::string_view class_name) {
  if (class_name == "java.lang.ref.SoftReference") return kSoftReferent;
  if (class_name == "java.lang.ref.FinalReference") return kFinalizerReferent;
  if (class_name == "java.lang.ref.WeakReference" || class_name == "java.lang.ref.PhantomReference") {
    return kWeakReferent;
  }
  return std::nullopt;
}

bool is_gc_internal_field(std::string_view declaring_class, std::string_view field) {
  return field == "discovered" && declaring_class == "java.lang.ref.Reference";
}

bool is_value_field(std::string_view declaring_class, std::string_view field) {
  // Up to JDK 6, a String is the range of its array that `offset` and `count` give.
  if (declaring_class == "java.lang.String") return field == "coder" || field == "offset" || field == "count";
  if (field == "size") {
    return declaring_class == "java.util.ArrayList" || declaring_class == "java.util.HashMap" ||
           declaring_class == "java.util.WeakHashMap";
  }
  return (field == "elementCount" && declaring_class == "java.util.Vector") ||
         (field == "count" && declaring_class == "java.util.Hashtable");
}

bool can_unload_without_loader(std::string_view class_name) {
  return class_name.contains('/') && !class_name.contains("$$Lambda");
}

std::optional<ObjectId> read_reference_field(const Graph& graph, ObjectId object, LabelId field,
                                             Buffer<Edge>& scratch) {
  scratch.resize(0);
  graph.scan_object(object, scratch);
  const Edge* found = std::ranges::find(scratch, field, &Edge::label);
  return found == scratch.end() ? std::nullopt : std::optional(found->target);
}

bool declares_system_loader(std::string_view class_name) {
  return class_name == "java.lang.ClassLoader" || class_name == "java.lang.ClassLoader$Holder";  // From JDK 26 on
}

std::vector<ObjectId> find_permanent_loaders(Graph& graph, ObjectId class_object, const std::string& class_name) {
  constexpr size_t kMaxLoaderDepth = 16;
  const LabelId parent = graph.names.add_field("java.lang.ClassLoader", "parent", false);
  std::vector<ObjectId> loaders;
  Buffer<Edge> scratch;
  auto loader = read_reference_field(graph, class_object, graph.names.add_field(class_name, "scl", true), scratch);
  for (; loader && loaders.size() < kMaxLoaderDepth; loader = read_reference_field(graph, *loader, parent, scratch)) {
    loaders.push_back(*loader);
  }
  return loaders;
}

}  // namespace jvmwatch::heap
