#pragma once

#include <optional>
#include <vector>

#include "analysis/heap/name_table.h"
#include "analysis/jvm/stacks.h"
#include "os/buffer.h"

namespace jvmwatch::heap {

// An object's position in the heap. Ids below Graph::id_limit are sparse, and unused ranges cost no memory.
using ObjectId = uint64_t;
constexpr int kObjectIdBits = 40;

// Longer reference arrays are scanned in slices, which workers process in parallel and which bound the stack size.
constexpr uint32_t kSliceLength = 1024;

constexpr uint32_t count_slices(uint64_t length) {
  return length <= kSliceLength ? 0 : (length + kSliceLength - 1) / kSliceLength;
}

struct Edge {
  ObjectId target;
  LabelId label;
  uint32_t state;  // Reserved for the traversal

  // Compilers read `label` and `state` with one load, which stalls unless one store wrote them.
  void assign(ObjectId new_target, LabelId new_label, uint32_t new_state) {
    static_assert(std::endian::native == std::endian::little);
    const uint64_t words[] = {new_target, uint64_t{new_state} << 32 | new_label};
    std::memcpy(this, words, sizeof words);
  }
};

struct ObjectInfo {
  TypeId type = kUnknownType;
  uint32_t slice_count = 0;
  uint64_t bytes = 0;
  uint64_t off_heap_bytes = 0;
};

constexpr uint32_t kNoThread = UINT32_MAX;

struct Root {
  ObjectId object;
  LabelId label;
  uint32_t thread = kNoThread;  // Of a thread or a local variable, if known; see Graph::read_stack()
  uint32_t depth = 0;           // The index of a local variable's frame, innermost first
};

struct Loader {
  std::optional<ObjectId> object;  // Absent for the bootstrap loader
  bool is_permanent = false;
  std::vector<TypeId> classes;
};

// The object graph of a heap. Edges are not stored: each pass reads them from the source again.
class Graph {
 public:
  virtual ~Graph() = default;

  // Both append references, always in the same order, and may be called by several threads at once.
  // Only scan_slice() returns the elements of a sliced array.
  virtual ObjectInfo scan_object(ObjectId object, Buffer<Edge>& edges) const = 0;
  virtual void scan_slice(ObjectId array, uint32_t slice, Buffer<Edge>& edges) const = 0;

  // Innermost first. Empty if unknown.
  virtual Frames read_stack(uint32_t /*thread*/) const { return {}; }

  // Appends roots for an unmounted virtual thread and its frames, unless the source lists them from the start. The
  // objects must be strongly reachable from `thread`.
  virtual void add_virtual_thread_roots(ObjectId /*thread*/) {}

  // Unlike the name in a root's label, it is not normalized. Empty if unknown.
  virtual std::string read_thread_name(uint32_t thread) const = 0;

  // The java.lang.Thread that runs the frames, if the roots may not tell: a mounted virtual thread.
  virtual std::optional<ObjectId> find_thread_object(uint32_t /*thread*/) const { return std::nullopt; }

  // One bit for each object among the 64 ids from `first`, a multiple of 64. Requires `object_count`.
  virtual uint64_t get_object_bits(ObjectId /*first*/) const { return 0; }

  // The next three are thread-safe, and are used only for HeapQuery.waste.
  virtual uint32_t get_array_length(ObjectId array) const = 0;
  // The fields for which is_value_field() is true, in one number. 0 if there are none.
  virtual uint64_t read_value_fields(ObjectId instance) const = 0;
  // The result of hash_prefix() for the contents of a primitive array.
  virtual uint64_t hash_array_prefix(ObjectId array) const = 0;

  // A hash of all the contents of each primitive array. All must be longer than kHashedPrefixBytes.
  virtual std::vector<uint64_t> hash_long_arrays(std::span<const ObjectId> arrays) const = 0;

  // Starts to load what scan_object() reads first.
  void prefetch_object(ObjectId object) const {
    __builtin_prefetch(reinterpret_cast<const void*>(memory_start_ + object * bytes_per_id_));
  }

  ObjectId id_limit = 0;
  uint32_t reference_bytes = 4;
  size_t max_virtual_threads = 20'000;  // Bounds the memory of their roots. Further ones are ordinary objects
  NameTable names;
  std::vector<Root> roots;
  std::vector<Loader> loaders;
  std::vector<std::optional<ObjectId>> samples;
  std::optional<uint64_t> object_count;  // Includes unreachable objects; absent if unknown

 protected:
  void set_object_memory(const void* start, uint64_t bytes_per_id) {
    memory_start_ = reinterpret_cast<uintptr_t>(start);
    bytes_per_id_ = bytes_per_id;
  }

 private:
  uintptr_t memory_start_ = 0;
  uint64_t bytes_per_id_ = 0;
};

}  // namespace jvmwatch::heap
