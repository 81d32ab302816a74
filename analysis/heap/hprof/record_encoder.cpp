#include "analysis/heap/hprof/record_encoder.h"

#include "analysis/heap/array_hash.h"
#include "analysis/heap/hprof/input.h"

namespace jvmwatch::heap {
namespace {

uint32_t* write_array_header(uint32_t* out, uint32_t shape, uint32_t length) {
  *out++ = ObjectRecords::make_header(shape, std::min(length, ObjectRecords::kLongArray));
  if (length >= ObjectRecords::kLongArray) *out++ = length;
  return out;
}

uint32_t* write_double_word(uint32_t* out, uint64_t value) {
  std::memcpy(out, &value, sizeof value);
  return out + 2;
}

}  // namespace

// Encodes consecutive objects of one block. It is a local variable, so that its cursors stay in registers.
template <uint32_t kIdSize>
class RecordEncoder::Run {
 public:
  Run(RecordEncoder& encoder, std::string_view bytes, uint64_t file_offset, bool accepts_partial_array)
      : encoder_(encoder),
        output_(encoder.output_),
        bytes_(bytes),
        file_offset_(file_offset),
        accepts_partial_array_(accepts_partial_array),
        has_contents_(encoder.dump_.has_contents) {}

  // Returns the size of the encoded objects, which start within `max_bytes`.
  uint64_t encode_all(uint64_t max_bytes) {
    // The shortest object has 14 bytes, for which there are at most 4 words and one directory entry.
    out_ = output_.words.reserve(bytes_.size() / 3 + 8);
    uint8_t* directory = output_.directory.reserve((bytes_.size() / 14 + 1) * ObjectRecords::kMaxEntryBytes);
    uint64_t last_address = output_.last_address;
    uint64_t address_bits = 0;
    uint64_t record_count = 0;
    uint64_t offset = 0;
    while (offset < max_bytes && offset + kPrimitiveHeaderBytes <= bytes_.size()) {
      const char* record = bytes_.data() + offset;
      const uint64_t available_bytes = bytes_.size() - offset;
      const uint64_t address = load_id(record + 1);
      if (address >> kAddressBits != 0) break;
      const uint32_t* header = out_;
      uint64_t size = 0;
      if (*record == kInstanceDump) {
        size = encode_instance(record, available_bytes, address);
      } else if (*record == kPrimitiveArrayDump) {
        size = encode_primitive_array(record, available_bytes, address);
      } else if (*record == kReferenceArrayDump) {
        size = encode_reference_array(record, available_bytes, address);
      }
      if (size == 0) break;
      directory = ObjectRecords::write_entry(directory, last_address, address, slots_ - header, out_ - slots_);
      last_address = address;
      address_bits |= address;
      ++record_count;
      offset += size;
    }
    output_.words.set_end(out_);
    output_.directory.set_end(directory);
    output_.last_address = last_address;
    output_.address_bits |= address_bits;
    output_.record_count += record_count;
    return offset;
  }

 private:
  static constexpr uint64_t kPrimitiveHeaderBytes = kIdSize + 10;
  static constexpr uint64_t kHeaderBytes = 2 * kIdSize + 9;  // Of an instance or a reference array

  static uint64_t load_id(const char* cursor) { return load_big_endian_id(cursor, kIdSize); }

  [[gnu::always_inline]] const Shape* find_shape(uint64_t class_address, bool is_array) const {
    CachedShape& cached =
        (is_array ? encoder_.array_shapes_
                  : encoder_.instance_shapes_)[class_address * 0x9E3779B97F4A7C15 >> (64 - kCacheBits)];
    if (cached.class_address != class_address || cached.shape == nullptr) [[unlikely]] {
      cached = {class_address, encoder_.classes_.try_find_shape(class_address, is_array)};
    }
    return cached.shape;
  }

  // These three return the size of the record in the file, or 0 if they wrote nothing.
  [[gnu::always_inline]] uint64_t encode_instance(const char* record, uint64_t available_bytes, uint64_t address) {
    if (available_bytes < kHeaderBytes) return 0;
    const uint32_t field_bytes = load_big_endian32(record + 2 * kIdSize + 5);
    if (available_bytes < kHeaderBytes + field_bytes) return 0;
    const Shape* shape = find_shape(load_id(record + kIdSize + 5), false);
    if (shape == nullptr || shape->field_bytes != field_bytes) return 0;

    const char* fields = record + kHeaderBytes;
    const bool is_utf16 = shape->kind == Shape::kString && shape->extra_offset && fields[*shape->extra_offset] != 0;
    if (shape->kind == Shape::kClassValueMap) [[unlikely]] {
      output_.class_value_maps.push_back(out_ - output_.words.begin());
    }
    *out_++ = ObjectRecords::make_header(shape->index, is_utf16 ? 1 : 0);
    if (shape->kind == Shape::kDirectBuffer) [[unlikely]] {
      *out_++ = read_owned_bytes(*shape, fields);
    }
    if (has_contents_ && !shape->value_offsets.empty()) {
      uint64_t value = is_utf16 ? 1 : 0;
      for (const uint32_t offset : shape->value_offsets) value = value << 32 | load_big_endian32(fields + offset);
      out_ = write_double_word(out_, value);
    }
    slots_ = out_;
    for (const Shape::Reference& field : shape->references) {
      *out_++ = output_.encode_slot(address, load_id(fields + field.offset));
    }
    return kHeaderBytes + field_bytes;
  }

  [[gnu::always_inline]] uint64_t encode_primitive_array(const char* record, uint64_t available_bytes,
                                                         uint64_t address) {
    const uint32_t length = load_big_endian32(record + kIdSize + 5);
    const uint8_t type = record[kIdSize + 9];
    if (get_primitive_size(type) == 0) return 0;
    const uint64_t content_bytes = uint64_t{length} * get_primitive_size(type);
    const uint64_t prefix_bytes = has_contents_ ? std::min<uint64_t>(content_bytes, kHashedPrefixBytes) : 0;
    const bool is_partial = available_bytes < kPrimitiveHeaderBytes + prefix_bytes;
    if (is_partial && !accepts_partial_array_) return 0;
    if (kPrimitiveHeaderBytes + content_bytes + get_primitive_size(type) > UINT32_MAX) ++output_.cut_array_count;
    out_ = write_array_header(out_, type, length);
    if (has_contents_) {
      const char* contents = record + kPrimitiveHeaderBytes;
      // The address makes the hash of a truncated array unique.
      out_ = write_double_word(out_, is_partial ? address << 1 : hash_prefix({contents, prefix_bytes}));
      if (content_bytes > prefix_bytes) out_ = write_double_word(out_, file_offset_ + (contents - bytes_.data()));
    }
    slots_ = out_;
    return kPrimitiveHeaderBytes + content_bytes;
  }

  [[gnu::always_inline]] uint64_t encode_reference_array(const char* record, uint64_t available_bytes,
                                                         uint64_t address) {
    const uint32_t length = load_big_endian32(record + kIdSize + 5);
    const uint64_t size = kHeaderBytes + uint64_t{length} * kIdSize;
    if (available_bytes < size) return 0;
    const Shape* shape = find_shape(load_id(record + kIdSize + 9), true);
    if (shape == nullptr) return 0;
    slots_ = out_ = write_array_header(out_, shape->index, length);
    for (const char* element = record + kHeaderBytes; element != record + size; element += kIdSize) {
      *out_++ = output_.encode_slot(address, load_id(element));
    }
    return size;
  }

  static uint32_t read_owned_bytes(const Shape& shape, const char* fields) {
    const auto is_null = [&](uint32_t offset) { return load_id(fields + offset) == 0; };
    const bool owns_memory = shape.extra_offset && std::ranges::all_of(shape.non_owner_field_offsets, is_null);
    return owns_memory ? load_big_endian32(fields + *shape.extra_offset) : 0;
  }

  RecordEncoder& encoder_;
  ObjectRecords& output_;
  const std::string_view bytes_;
  const uint64_t file_offset_;
  const bool accepts_partial_array_;
  const bool has_contents_;
  uint32_t* out_ = nullptr;
  uint32_t* slots_ = nullptr;  // Of the last record
};

uint64_t RecordEncoder::encode(std::string_view bytes, uint64_t file_offset, bool accepts_partial_array) {
  uint64_t offset = 0;
  while (offset < bytes.size()) {
    const uint64_t start = file_offset + offset;
    start_block_if_due(start);
    const uint64_t max_bytes = output_.blocks.back().file_offset + ObjectRecords::kBlockBytes - start;
    const std::string_view rest = bytes.substr(offset);
    const uint64_t size = dump_.id_size == 8 ? Run<8>(*this, rest, start, accepts_partial_array).encode_all(max_bytes)
                                             : Run<4>(*this, rest, start, accepts_partial_array).encode_all(max_bytes);
    offset += size;
    if (size < max_bytes) break;
  }
  return offset;
}

void RecordEncoder::start_block_if_due(uint64_t file_offset) {
  if (!output_.blocks.empty() && file_offset < output_.blocks.back().file_offset + ObjectRecords::kBlockBytes) return;
  output_.blocks.push_back({file_offset, output_.words.size(), output_.directory.size(), output_.far_addresses.size()});
  output_.last_address = 0;
}

void RecordEncoder::add_entry(uint64_t address, uint32_t words_before_slots, uint64_t slot_count) {
  output_.directory.set_end(ObjectRecords::write_entry(output_.directory.reserve(ObjectRecords::kMaxEntryBytes),
                                                       output_.last_address, address, words_before_slots, slot_count));
  output_.last_address = address;
  output_.address_bits |= address;
  ++output_.record_count;
}

void RecordEncoder::add_class(uint64_t address, uint32_t class_index, uint64_t file_offset) {
  start_block_if_due(file_offset);
  output_.words.push(ObjectRecords::make_header(ClassTable::kClassShape));
  output_.words.push(class_index);
  add_entry(address, 2, 0);
}

void RecordEncoder::add_reference_array(uint64_t address, uint32_t shape, uint32_t length, uint64_t file_offset,
                                        const std::function<const char*(uint32_t)>& read_elements) {
  start_block_if_due(file_offset);
  Buffer<uint32_t>& words = output_.words;
  const size_t id = words.size();
  words.set_end(write_array_header(words.reserve(2), shape, length));
  const uint32_t header_words = words.size() - id;
  try {
    for (uint32_t remaining = length; remaining > 0;) {
      const uint32_t count = std::min(remaining, kSliceLength);
      const char* elements = read_elements(count);
      for (uint32_t i = 0; i < count; ++i) {
        words.push(output_.encode_slot(address, load_big_endian_id(elements + i * dump_.id_size, dump_.id_size)));
      }
      remaining -= count;
    }
  } catch (...) {
    words.resize(id);
    throw;
  }
  add_entry(address, header_words, length);
  if (9 + (uint64_t{length} + 3) * dump_.id_size > UINT32_MAX) ++output_.cut_array_count;
}

}  // namespace jvmwatch::heap
