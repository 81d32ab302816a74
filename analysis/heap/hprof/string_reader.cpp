#include "analysis/heap/hprof/string_reader.h"

#include "analysis/heap/hprof/input.h"
#include "base/text.h"

namespace jvmwatch::heap {
namespace {

constexpr size_t kMaxStringBytes = 1024;

// Encodes each UTF-16 code unit separately, as modified UTF-8 does. to_valid_utf8() joins the surrogate pairs.
void append_code_unit(std::string& text, uint32_t unit) {
  if (unit >= 0x800) text += static_cast<char>(0xE0 | unit >> 12);
  if (unit >= 0x80) text += static_cast<char>((unit >= 0x800 ? 0x80 : 0xC0) | (unit >> 6 & 0x3F));
  text += static_cast<char>(unit >= 0x80 ? 0x80 | (unit & 0x3F) : unit);
}

// A char[] is dumped big-endian, but the UTF-16 in a byte[] is in native byte order.
std::string decode_string(std::string_view bytes, bool is_char_array, bool is_utf16) {
  if (!bytes.empty() && bytes.find_first_not_of('\0') == bytes.npos) return "(redacted)";
  const size_t width = is_char_array || is_utf16 ? 2 : 1;
  std::string text;
  for (size_t i = 0; i + width <= bytes.size(); i += width) {
    const uint32_t first = static_cast<uint8_t>(bytes[i]);
    const uint32_t second = width == 2 ? static_cast<uint8_t>(bytes[i + 1]) : 0;
    append_code_unit(text, is_char_array ? first << 8 | second : second << 8 | first);
  }
  return to_valid_utf8(text);
}

}  // namespace

std::string StringReader::read(ObjectId array, bool is_utf16) {
  const ObjectRecords& records = dump_.records;
  const uint32_t* record = &records.words[array];
  const uint8_t type = dump_.shapes[ObjectRecords::get_shape(*record)].element_type;
  if (type != kCharType && type != kByteType) return {};
  const uint64_t length = ObjectRecords::read_length(record);
  const uint64_t address = records.find_address(array);

  const uint64_t start = records.blocks[records.find_block(array)].file_offset;
  if (start != window_offset_) {
    // Windows overlap, and a gzip stream cannot seek backward.
    window_.erase(0, start > window_offset_ ? start - window_offset_ : window_.size());
    const size_t kept = window_.size();
    window_.resize(ObjectRecords::kBlockBytes + 2 * kMaxStringBytes);
    window_.resize(kept + source_.read(start + kept, std::span(window_).subspan(kept)));
    window_offset_ = start;
  }

  std::string record_prefix(1, kPrimitiveArrayDump);
  for (int byte = dump_.id_size - 1; byte >= 0; --byte) record_prefix += static_cast<char>(address >> 8 * byte);
  for (size_t offset = 0; (offset = window_.find(record_prefix, offset)) != window_.npos; ++offset) {
    const std::string_view rest = std::string_view(window_).substr(offset + record_prefix.size());
    if (rest.size() < 9 || load_big_endian32(&rest[4]) != length || rest[8] != static_cast<char>(type)) continue;
    return decode_string(rest.substr(9, std::min(length * get_primitive_size(type), kMaxStringBytes)),
                         type == kCharType, is_utf16);
  }
  return {};
}

}  // namespace jvmwatch::heap
