#pragma once

#include <vector>

#include "analysis/heap/graph.h"
#include "analysis/heap/hprof/varint.h"

namespace jvmwatch::heap {

// The objects of a dump in file order, without primitive values. An ObjectId is the offset of a record in `words`.
//
// A record is a header, the words that Shape::Kind lists, and one slot for each reference. The header has the index
// of the shape and a small value. A slot is 0 for null. The parser writes an address into it, and resolve_references()
// replaces that with the ObjectId plus 1.
struct ObjectRecords {
  static constexpr int kShapeBits = 24;
  static constexpr uint32_t kLongArray = 255;  // A header value: the length is in the next word
  static constexpr uint64_t kBlockBytes = 1 << 16;

  // The records that start within kBlockBytes of `file_offset`. Each block can be decoded on its own.
  struct Block {
    uint64_t file_offset;
    ObjectId first_id;
    uint64_t directory_offset;
    uint64_t first_far_index;
  };

  struct Entry {
    uint64_t address;
    ObjectId id;
    uint64_t first_slot;  // An offset in `words`
    uint64_t end;
  };

  static uint32_t make_header(uint32_t shape, uint32_t value = 0) { return shape | value << kShapeBits; }
  static uint32_t get_shape(uint32_t header) { return header % (1U << kShapeBits); }
  static uint32_t get_value(uint32_t header) { return header >> kShapeBits; }

  // Advances `record` past the header and the length of an array.
  static uint32_t read_length(const uint32_t*& record) {
    const uint32_t value = get_value(*record++);
    return value == kLongArray ? *record++ : value;
  }

  // An even slot is a quarter of the distance from the record's address. An odd one indexes the last block's far
  // addresses. A self-reference retains nothing, and shares its code with null.
  uint32_t encode_slot(uint64_t from, uint64_t to) {
    constexpr uint64_t kMaxDistance = uint64_t{1} << 33;
    const uint64_t distance = to == 0 ? 0 : to - from;
    if (((distance + kMaxDistance) & ~(2 * kMaxDistance - 8)) == 0) [[likely]] {
      return distance >> 2;
    }
    far_addresses.push(to);
    return (far_addresses.size() - 1 - blocks.back().first_far_index) << 1 | 1;
  }
  uint64_t decode_slot(const Block& block, uint64_t from, uint32_t slot) const {
    return slot % 2 == 0 ? from + int64_t{static_cast<int32_t>(slot)} * 4
                         : far_addresses[block.first_far_index + slot / 2];
  }

  static constexpr size_t kMaxEntryBytes = 15;
  static uint8_t* write_entry(uint8_t* out, uint64_t previous_address, uint64_t address, uint32_t words_before_slots,
                              uint64_t slot_count) {
    return write_varint(write_varint(out, encode_address_delta(previous_address, address)),
                        slot_count << 3 | words_before_slots);
  }

  template <typename Visit>
  [[gnu::flatten, gnu::always_inline]] void for_each_entry(size_t block, const Visit& visit) const {
    const uint8_t* cursor = directory.begin() + blocks[block].directory_offset;
    const uint8_t* end =
        block + 1 < blocks.size() ? directory.begin() + blocks[block + 1].directory_offset : directory.end();
    uint64_t address = 0;
    for (ObjectId id = blocks[block].first_id; cursor != end;) {
      address = decode_address_delta(address, read_varint(cursor));
      const uint64_t sizes = read_varint(cursor);
      const Entry entry{address, id, id + sizes % 8, id + sizes % 8 + sizes / 8};
      visit(entry);
      id = entry.end;
    }
  }

  size_t find_block(ObjectId id) const;
  uint64_t find_address(ObjectId id) const;  // Decodes a whole block

  // Moves the records of `other`, which follow these in the file, and keeps its capacity.
  void splice(ObjectRecords& other);

  Buffer<uint32_t> words;
  Buffer<uint8_t> directory;  // The Entry of each record, as deltas
  Buffer<uint64_t> far_addresses;
  std::vector<Block> blocks;
  std::vector<ObjectId> class_value_maps;
  uint64_t cut_array_count = 0;  // Arrays that have the greatest length that fits into an HPROF record
  uint64_t last_address = 0;
  uint64_t address_bits = 0;  // The bitwise OR of all object addresses
  uint64_t record_count = 0;
};

}  // namespace jvmwatch::heap
