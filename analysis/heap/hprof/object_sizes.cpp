#include "analysis/heap/hprof/object_sizes.h"

#include "analysis/heap/hprof/class_table.h"

namespace jvmwatch::heap {

ObjectSizes::ObjectSizes(const Dump& dump, const ObjectIndex& index) {
  // Most common first: compressed references or not, compact headers, uncompressed class pointers.
  std::vector<Layout> layouts{{12, 4, 16}, {12, 8, 16}, {8, 4, 12},  {8, 8, 12},
                              {16, 8, 24}, {16, 8, 20}, {16, 4, 24}, {16, 4, 20}};
  if (dump.id_size == 4) layouts = {{8, 4, 12}};
  // A few addresses may share their low bits by chance.
  const int alignment_bits = index.get_object_count() < 100 ? 3 : std::countr_zero(dump.records.address_bits | 256);
  for (Layout& layout : layouts) layout.alignment = std::max(8, 1 << alignment_bits);

  constexpr uint64_t kMinCmsChunkBytes = 24;
  constexpr uint64_t kSampledObjectCount = 200'000;
  const uint64_t stride = index.get_object_count() / kSampledObjectCount | 1;
  std::vector<uint64_t> votes(layouts.size());
  std::vector<uint64_t> min_gap(dump.shapes.size(), UINT64_MAX);
  const std::vector<ObjectIndex::Sample> samples = index.sample_gaps(stride);
  for (size_t sample = 0; sample < samples.size(); ++sample) {
    constexpr size_t kPrefetchDistance = 8;
    __builtin_prefetch(&dump.records.words[samples[std::min(sample + kPrefetchDistance, samples.size() - 1)].id]);
    const auto [id, gap] = samples[sample];
    const uint32_t* record = &dump.records.words[id];
    const uint32_t shape_index = ObjectRecords::get_shape(*record);
    const Shape& shape = dump.shapes[shape_index];
    if (shape.kind == Shape::kClass) continue;
    min_gap[shape_index] = std::min(min_gap[shape_index], gap);
    if (gap == kMinCmsChunkBytes) continue;  // The chunk may hold a smaller object
    const uint64_t length = shape.element_type != 0 ? ObjectRecords::read_length(record) : 0;
    for (size_t i = 0; i < layouts.size(); ++i) {
      if (gap ==
          (shape.element_type != 0 ? layouts[i].get_array_bytes(shape, length) : layouts[i].get_instance_bytes(shape)))
        ++votes[i];
    }
  }
  layout_ = layouts[std::ranges::max_element(votes) - votes.begin()];

  class_bytes_ = layout_.header_bytes;
  for (size_t shape_index = 0; shape_index < dump.shapes.size(); ++shape_index) {
    const Shape& shape = dump.shapes[shape_index];
    uint64_t bytes = layout_.get_instance_bytes(shape);
    // Padding between superclasses, or a field that the JVM injects. No other object fits into 8 bytes.
    if (min_gap[shape_index] == bytes + 8 && layout_.header_bytes > 8 && bytes >= kMinCmsChunkBytes) bytes += 8;
    instance_bytes_.push_back(bytes);
    if (shape.kind == Shape::kInstance && shape.type == dump.shapes[ClassTable::kClassShape].type) class_bytes_ = bytes;
  }
}

}  // namespace jvmwatch::heap
