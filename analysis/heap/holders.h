#pragma once

#include <map>

#include "analysis/heap/holder_partition.h"
#include "analysis/heap/holder_path.h"

namespace jvmwatch::heap {

// Merges the parts of a HolderPartition into *holders*, so that one leak or working set is one holder. A holder is
// identified by the node of its largest part.
class Holders {
 public:
  Holders(const Graph& graph, const FoldedHeap& heap);

  const std::vector<PathId>& get_largest_first() const { return largest_first_; }

  // The holder that contains `node`, a node of FoldedHeap::root_paths, or 0.
  PathId find_holder(PathId node) const;

  // A `node` that is not a holder is described as if it were one.
  v1::HeapHolder describe_holder(PathId node) const;

 private:
  using BytesByThread = std::map<uint32_t, uint64_t>;

  struct Part {
    PathId node;
    HolderPath path;
    BytesByThread thread_bytes;  // Empty unless single threads retain most of the part
  };

  struct Holder {
    std::vector<const Part*> parts;  // Largest first
    uint64_t bytes = 0;
    BytesByThread thread_bytes;
  };

  Part make_part(PathId node) const;
  void merge_holders(PathId first, PathId second);
  void merge_by_owner();
  void merge_by_shared_entries();
  void merge_by_threads();
  bool should_merge_shared(const AlternatePath& alternate, const Part& target, const Part& source) const;

  void add_contents(const std::vector<PathId>& nodes, v1::HeapHolder& result) const;
  void add_path(const HolderPath& path, const std::vector<PathId>& nodes, v1::HeapHolder& result) const;
  void add_frames(const Holder& holder, const Part& main_part, v1::HeapHolder& result) const;

  const Graph& graph_;
  const NameTable& names_;
  const FoldedHeap& heap_;
  const HolderPartition partition_;
  std::map<PathId, Part> parts_;
  std::map<PathId, Holder> holders_;
  std::map<PathId, PathId> holder_by_part_;
  std::vector<PathId> largest_first_;
  uint64_t total_bytes_ = 0;
};

}  // namespace jvmwatch::heap
