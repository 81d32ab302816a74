#include "analysis/heap/hprof/object_records.h"

namespace jvmwatch::heap {

size_t ObjectRecords::find_block(ObjectId id) const {
  return std::ranges::upper_bound(blocks, id, {}, &Block::first_id) - blocks.begin() - 1;
}

uint64_t ObjectRecords::find_address(ObjectId id) const {
  uint64_t address = 0;
  for_each_entry(find_block(id), [&](const Entry& entry) {
    if (entry.id == id) address = entry.address;
  });
  return address;
}

void ObjectRecords::splice(ObjectRecords& other) {
  for (const Block& block : other.blocks) {
    blocks.push_back({block.file_offset, block.first_id + words.size(), block.directory_offset + directory.size(),
                      block.first_far_index + far_addresses.size()});
    last_address = other.last_address;
  }
  for (const ObjectId id : other.class_value_maps) class_value_maps.push_back(id + words.size());
  words.append(other.words);
  directory.append(other.directory);
  far_addresses.append(other.far_addresses);
  address_bits |= std::exchange(other.address_bits, 0);
  record_count += std::exchange(other.record_count, 0);
  cut_array_count += std::exchange(other.cut_array_count, 0);
  other.words.resize(0);
  other.directory.resize(0);
  other.far_addresses.resize(0);
  other.blocks.clear();
  other.class_value_maps.clear();
}

}  // namespace jvmwatch::heap
