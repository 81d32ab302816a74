// The members of DumpGraph that only the queries use.
#include <boost/container_hash/hash.hpp>

#include <cstring>

#include "analysis/heap/array_hash.h"
#include "analysis/heap/hprof/dump_graph.h"

namespace jvmwatch::heap {
namespace {

uint64_t read_double_word(const uint32_t* words) {
  uint64_t value = 0;
  std::memcpy(&value, words, sizeof value);
  return value;
}

}  // namespace

std::string DumpGraph::read_thread_name(uint32_t thread) const {
  const auto entry = exact_thread_names_.find(thread);
  return entry == exact_thread_names_.end() ? std::string() : entry->second;
}

uint64_t DumpGraph::get_object_bits(ObjectId first) const { return resolved_.objects.get_word(first); }

uint32_t DumpGraph::get_array_length(ObjectId array) const {
  const uint32_t* record = get_record(array);
  return get_shape(array).element_type == 0 ? 0 : ObjectRecords::read_length(record);
}

uint64_t DumpGraph::read_value_fields(ObjectId instance) const {
  const uint32_t* record = get_record(instance);
  const Shape& shape = get_shape(instance);
  if (shape.value_offsets.empty()) return shape.kind == Shape::kString ? ObjectRecords::get_value(*record) : 0;
  return read_double_word(record + layouts_[shape.index].words_before_slots - 2);
}

uint64_t DumpGraph::hash_array_prefix(ObjectId array) const {
  if (get_shape(array).kind != Shape::kPrimitiveArray) return array << 1;
  const uint32_t* record = get_record(array);
  ObjectRecords::read_length(record);
  return read_double_word(record);
}

std::vector<uint64_t> DumpGraph::hash_long_arrays(std::span<const ObjectId> arrays) const {
  struct FileRange {
    uint64_t offset;
    uint64_t bytes;
    size_t index;
  };
  std::vector<FileRange> ranges;
  std::vector<uint64_t> hashes(arrays.begin(), arrays.end());
  for (size_t i = 0; i < arrays.size(); ++i) {
    const uint32_t* record = get_record(arrays[i]);
    const uint64_t element_bytes = get_primitive_size(get_shape(arrays[i]).element_type);
    const uint64_t bytes = element_bytes == 0 ? 0 : ObjectRecords::read_length(record) * element_bytes;
    if (bytes > kHashedPrefixBytes) ranges.push_back({read_double_word(record + 2), bytes, i});
  }
  // In file order, so that a compressed stream is decompressed at most once more.
  std::ranges::sort(ranges, {}, &FileRange::offset);
  std::string chunk;
  for (const auto& [offset, bytes, index] : ranges) {
    size_t hash = 0;
    for (uint64_t position = kHashedPrefixBytes; position < bytes; position += chunk.size()) {
      chunk.resize(std::min<uint64_t>(bytes - position, kHashedPrefixBytes));
      const size_t read_count = source_.read(offset + position, chunk);
      boost::hash_combine(hash, std::hash<std::string_view>()({chunk.data(), read_count}));
    }
    hashes[index] = hash;
  }
  return hashes;
}

}  // namespace jvmwatch::heap
