#include "analysis/heap/queries/duplicate_finder.h"

#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "analysis/heap/array_hash.h"

namespace jvmwatch::heap {

DuplicateFinder::DuplicateFinder(const QueryContext& context)
    : context_(context),
      element_bytes_(context.names.get_type_count()),
      is_jdk_static_(context.names.get_label_count()),
      is_string_array_(context.get_node_count()),
      workers_(context.workers.count) {
  constexpr std::pair<const char*, uint8_t> kArrays[] = {{"boolean[]", 1}, {"byte[]", 1},  {"char[]", 2},
                                                         {"short[]", 2},   {"int[]", 4},   {"float[]", 4},
                                                         {"long[]", 8},    {"double[]", 8}};
  for (const auto& [name, bytes] : kArrays) {
    if (const auto type = context.names.find_type(name)) element_bytes_[*type] = bytes;
  }
  for (LabelId id = 0; id < is_jdk_static_.size(); ++id) {
    const Label& label = context.names.get_label(id);
    is_jdk_static_[id] = label.kind == v1::PathStep::STATIC_FIELD && !label.is_outside_jdk() ? 1 : 0;
  }
}

uint64_t DuplicateFinder::add_entry(Worker& worker, ObjectId array, TypeId type, LabelId holder,
                                    std::optional<uint64_t> string_fields) {
  const uint64_t length = context_.graph.get_array_length(array);
  const uint64_t prefix_hash = context_.graph.hash_array_prefix(array);
  size_t hash = prefix_hash;
  boost::hash_combine(hash, length << 32 | type);
  if (string_fields) boost::hash_combine(hash, *string_fields);
  const Entry entry{hash, array, holder >> kHolderBits == 0 ? holder : LabelId{kOtherFields}, string_fields.has_value(),
                    context_.marks.is_join_node(array)};
  const bool is_long = length * element_bytes_[type] > kHashedPrefixBytes;
  (is_long ? worker.long_entries : worker.buckets[hash % kBucketCount]).push(entry);
  return prefix_hash;
}

void DuplicateFinder::add_string(unsigned worker, ObjectId string, const ObjectInfo& info, ObjectId array,
                                 LabelId holder) {
  Worker& own = workers_[worker];
  own.scratch.resize(0);
  const TypeId array_type = context_.graph.scan_object(array, own.scratch).type;
  if (!is_primitive_array(array_type)) return;
  own.string_info = info;
  if (context_.marks.is_join_node(array)) is_string_array_.set(context_.get_node(array));
  const uint64_t hash = add_entry(own, array, array_type, holder, context_.graph.read_value_fields(string));
  own.jdk_string_count += is_jdk_static_[holder];
  own.blank_jdk_string_count += (hash & kBlankFlag) != 0 ? is_jdk_static_[holder] : 0;
}

void DuplicateFinder::add_array(unsigned worker, ObjectId array, TypeId type, LabelId holder) {
  add_entry(workers_[worker], array, type, holder, std::nullopt);
}

bool DuplicateFinder::is_redacted() const {
  uint64_t string_count = 0;
  uint64_t blank_count = 0;
  for (const Worker& worker : workers_) {
    string_count += worker.jdk_string_count;
    blank_count += worker.blank_jdk_string_count;
  }
  return 2 * blank_count > string_count;
}

void DuplicateFinder::hash_long_entries() {
  std::vector<Entry> entries;
  boost::unordered_flat_map<uint64_t, uint32_t> counts;
  for (const Worker& worker : workers_) entries.append_range(worker.long_entries);
  for (const Entry& entry : entries) ++counts[entry.hash];
  std::erase_if(entries, [&](const Entry& entry) { return counts[entry.hash] == 1; });

  std::vector<ObjectId> arrays;
  arrays.reserve(entries.size());
  for (const Entry& entry : entries) arrays.push_back(entry.array);
  std::ranges::sort(arrays);
  arrays.erase(std::ranges::unique(arrays).begin(), arrays.end());
  const std::vector<uint64_t> hashes = context_.graph.hash_long_arrays(arrays);
  for (Entry entry : entries) {
    size_t hash = entry.hash;
    boost::hash_combine(hash, hashes[std::ranges::lower_bound(arrays, ObjectId{entry.array}) - arrays.begin()]);
    entry.hash = hash;
    workers_[0].buckets[hash % kBucketCount].push(entry);
  }
}

void DuplicateFinder::count_bucket(size_t bucket, const ObjectInfo& string_info, WasteTotals& totals) const {
  struct Value {
    Entry kept;  // The copy that is needed. The lowest one, so that the result does not depend on timing
    TypeId array_type = kUnknownType;
    uint64_t array_bytes = 0;  // 0 until the first duplicate
  };
  const auto get_order = [](const Entry& entry) { return uint64_t{entry.array} << kHolderBits | entry.holder; };
  boost::unordered_flat_map<uint64_t, Value> values;
  boost::unordered_flat_set<ObjectId> counted_arrays;  // Several strings may share one
  std::vector<Entry> duplicates;
  for (const Worker& worker : workers_) {
    for (Entry entry : worker.buckets[bucket]) {
      if (!entry.is_string && entry.is_shared && is_string_array_.test(context_.get_node(entry.array))) continue;
      const auto [value, is_new] = values.try_emplace(entry.hash, Value{entry});
      if (is_new) continue;
      if (get_order(entry) < get_order(value->second.kept)) std::swap(entry, value->second.kept);
      duplicates.push_back(entry);
    }
  }
  Buffer<Edge> scratch;
  for (const Entry& entry : duplicates) {
    Value& value = values.at(entry.hash);
    if (value.array_bytes == 0) {
      scratch.resize(0);
      const ObjectInfo info = context_.graph.scan_object(entry.array, scratch);
      value.array_type = info.type;
      value.array_bytes = info.bytes;
    }
    const ObjectId array = entry.array;
    const bool frees_array = array != value.kept.array && (!entry.is_shared || counted_arrays.insert(array).second);
    const uint64_t array_bytes = frees_array ? value.array_bytes : 0;
    if (entry.is_string) {
      totals.add_object(v1::Waste::WASTE_DUPLICATE_STRINGS, entry.holder, string_info.type,
                        string_info.bytes + array_bytes);
    } else {
      totals.add_object(v1::Waste::WASTE_DUPLICATE_ARRAYS, entry.holder, value.array_type, array_bytes);
    }
  }
}

void DuplicateFinder::count_duplicates(std::span<CacheLinePadded<WasteTotals>> totals) {
  hash_long_entries();
  const ObjectInfo string_info = std::ranges::max_element(workers_, {}, [](const Worker& worker) {
                                   return worker.string_info.bytes;
                                 })->string_info;
  std::atomic<size_t> next_bucket = 0;
  context_.workers.run_parallel([&](unsigned worker) {
    for (size_t bucket = 0; (bucket = next_bucket++) < kBucketCount;) count_bucket(bucket, string_info, totals[worker]);
  });
}

}  // namespace jvmwatch::heap
