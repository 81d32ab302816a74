#pragma once

#include "analysis/heap/path_tree.h"

namespace jvmwatch::heap {

// Finds the label on an object's path that a programmer would change: the last static field, or field or local variable
// from outside the JDK. Without any, it is the last field or root. The fields of collections and strings never count.
class HolderFields {
 public:
  HolderFields(const NameTable& names, const PathTree& paths);

  // The holder after an edge with `label` from an object whose holder is `holder`.
  LabelId follow_edge(LabelId holder, LabelId label) const {
    return priorities_[label] != 0 && priorities_[label] >= priorities_[holder] ? label : holder;
  }

  // `path` must have existed at construction.
  LabelId get_holder(PathId path) const { return holder_by_path_[path]; }

 private:
  std::vector<uint8_t> priorities_;  // By label
  std::vector<LabelId> holder_by_path_;
};

}  // namespace jvmwatch::heap
