#pragma once

#include "analysis/heap/queries/query_context.h"
#include "analysis/heap/queries/waste_totals.h"

namespace jvmwatch::heap {

// Finds equal strings and equal primitive arrays by 64-bit hashes, in 16 bytes for each.
class DuplicateFinder {
 public:
  explicit DuplicateFinder(const QueryContext& context);

  bool is_primitive_array(TypeId type) const { return element_bytes_[type] != 0; }

  // Both are thread-safe for distinct workers. add_array() ignores the arrays of strings that are join nodes.
  void add_string(unsigned worker, ObjectId string, const ObjectInfo& info, ObjectId array, LabelId holder);
  void add_array(unsigned worker, ObjectId array, TypeId type, LabelId holder);

  // Whether most strings in the JDK's own static fields are blank.
  bool is_redacted() const;

  // Adds all copies but one of each value to the workers' totals.
  void count_duplicates(std::span<CacheLinePadded<WasteTotals>> totals);

 private:
  static constexpr int kHolderBits = 22;
  static constexpr size_t kBucketCount = 256;  // One bucket's hash table should fit in the CPU cache

  struct Entry {
    uint64_t hash;
    uint64_t array : kObjectIdBits;
    uint64_t holder : kHolderBits;
    uint64_t is_string : 1;
    uint64_t is_shared : 1;  // The array is a join node
  };

  struct Worker {
    std::array<Buffer<Entry>, kBucketCount> buckets;
    Buffer<Entry> long_entries;  // Their hashes cover only a prefix
    Buffer<Edge> scratch;
    uint64_t jdk_string_count = 0;
    uint64_t blank_jdk_string_count = 0;
    ObjectInfo string_info;
  };

  // Returns the hash of the array's prefix.
  uint64_t add_entry(Worker& worker, ObjectId array, TypeId type, LabelId holder,
                     std::optional<uint64_t> string_fields);
  void hash_long_entries();
  void count_bucket(size_t bucket, const ObjectInfo& string_info, WasteTotals& totals) const;

  const QueryContext& context_;
  std::vector<uint8_t> element_bytes_;  // By type
  std::vector<uint8_t> is_jdk_static_;  // By label
  Bitmap is_string_array_;              // Set only for join nodes
  std::vector<CacheLinePadded<Worker>> workers_;
};

}  // namespace jvmwatch::heap
