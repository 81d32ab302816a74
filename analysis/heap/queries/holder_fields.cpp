#include "analysis/heap/queries/holder_fields.h"

namespace jvmwatch::heap {

HolderFields::HolderFields(const NameTable& names, const PathTree& paths)
    : priorities_(names.get_label_count()), holder_by_path_(paths.size(), kOtherFields) {
  for (LabelId id = kLoadedClass; id < priorities_.size(); ++id) {
    const Label& label = names.get_label(id);
    if (label.is_in_collection || label.name == "java.lang.String.value") continue;
    priorities_[id] = label.is_outside_jdk() || label.kind == v1::PathStep::STATIC_FIELD ? 2 : 1;
  }
  priorities_[kConstantPool] = 2;
  for (PathId path = 1; path < paths.size(); ++path) {
    holder_by_path_[path] = follow_edge(holder_by_path_[paths[path].parent], paths[path].label);
  }
}

}  // namespace jvmwatch::heap
