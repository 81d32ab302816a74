#include "exporters/json/json_writer.h"

#include <google/protobuf/stubs/strutil.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <concepts>
#include <utility>

#include "base/json_text.h"
#include "base/text.h"
#include "exporters/json/schema.h"
#include "exporters/json/wire_fields.h"

namespace jvmwatch {
namespace {

using google::protobuf::internal::WireFormatLite;

WireType get_wire_type(FieldType type) {
  return static_cast<WireType>(WireFormatLite::WireTypeForFieldType(static_cast<WireFormatLite::FieldType>(type)));
}

std::string format_json_real(std::floating_point auto value) {
  if (std::isnan(value)) return "\"NaN\"";
  if (std::isinf(value)) return value > 0 ? "\"Infinity\"" : "\"-Infinity\"";
  return std::format("{}", value);
}

// Appends inline, whereas std::string makes a call for each piece.
class JsonBuffer {
 public:
  explicit JsonBuffer(size_t initial_capacity) : text_(initial_capacity, '\0') {}

  void append(char c) { *extend(1) = c; }
  void append(std::string_view text) { text.copy(extend(text.size()), text.size()); }

  void append_integer(std::integral auto value) {
    constexpr size_t kMaxDigits = 20;
    char* start = extend(kMaxDigits);
    size_ = std::to_chars(start, start + kMaxDigits, value).ptr - text_.data();
  }

  // `text` needs no escaping.
  void append_quoted(std::string_view text) {
    char* start = extend(text.size() + 2);
    start[0] = start[text.size() + 1] = '"';
    text.copy(start + 1, text.size());
  }

  void append_string(std::string_view text) {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    if (std::ranges::all_of(text, is_plain)) return append_quoted(text);
    std::string escaped;
    append_json_string(escaped, text);
    append(escaped);
  }

  std::string take_text() {
    text_.resize(size_);
    return std::move(text_);
  }

 private:
  char* extend(size_t count) {
    if (text_.size() - size_ < count) text_.resize(2 * (size_ + count));
    return text_.data() + std::exchange(size_, size_ + count);
  }

  std::string text_;
  size_t size_ = 0;
};

// 64-bit integers are strings, because JavaScript's numbers have 53 bits.
void append_json_scalar(JsonBuffer& json, FieldType type, uint64_t bits) {
  const auto append_as_string = [&](std::integral auto value) {
    json.append('"');
    json.append_integer(value);
    json.append('"');
  };
  using enum FieldType;
  switch (type) {
    case kBool:
      return json.append(bits != 0 ? "true" : "false");
    case kDouble:
      return json.append(format_json_real(std::bit_cast<double>(bits)));
    case kFloat:
      return json.append(format_json_real(std::bit_cast<float>(static_cast<uint32_t>(bits))));
    case kInt64:
    case kSfixed64:
      return append_as_string(static_cast<int64_t>(bits));
    case kSint64:
      return append_as_string(WireFormatLite::ZigZagDecode64(bits));
    case kUint64:
    case kFixed64:
      return append_as_string(bits);
    case kSint32:
      return json.append_integer(WireFormatLite::ZigZagDecode32(static_cast<uint32_t>(bits)));
    case kUint32:
    case kFixed32:
      return json.append_integer(bits);
    default:
      return json.append_integer(static_cast<int32_t>(bits));
  }
}

class JsonWriter {
 public:
  JsonWriter(JsonFormat format, JsonBuffer& json) : format_(format), json_(json) {}

  // The elements of a repeated field are adjacent in `message`, because a generated class has serialized it.
  void write_message(const TypeSchema& type, std::string_view message) {
    open_scope('{');
    const MemberSchema* previous = nullptr;
    for (WireReader reader(message); !reader.is_at_end();) {
      const WireField field = reader.read_field();
      const MemberSchema* found = type.find_member(field.number);
      if (found == nullptr) continue;  // From a newer version
      const MemberSchema& member = *found;
      const bool is_packed = member.is_repeated && field.type == WireType::kBytes;
      if (field.type != get_wire_type(member.type) && !is_packed) continue;  // The parser kept it as unknown
      if (&member != previous) {
        close_field(std::exchange(previous, &member));
        open_field(member);
      }
      write_field(member, field);
    }
    close_field(previous);
    close_scope('}');
  }

 private:
  static bool is_map(const MemberSchema& member) {
    return member.type_schema != nullptr && member.type_schema->is_map_entry;
  }

  void start_line() {
    if (!format_.is_indented) return;
    json_.append('\n');
    for (size_t level = 0; level < depth_; ++level) json_.append(' ');
  }

  void open_scope(char bracket) {
    json_.append(bracket);
    ++depth_;
    is_scope_empty_ = true;
  }

  void close_scope(char bracket) {
    --depth_;
    if (!std::exchange(is_scope_empty_, false)) start_line();
    json_.append(bracket);
  }

  void start_element() {
    if (!std::exchange(is_scope_empty_, false)) json_.append(',');
    start_line();
  }

  void finish_key() {
    json_.append(':');
    if (format_.is_indented) json_.append(' ');
  }

  void open_field(const MemberSchema& member) {
    start_element();
    json_.append_quoted(member.name);
    finish_key();
    if (member.is_repeated) open_scope(is_map(member) ? '{' : '[');
  }

  void close_field(const MemberSchema* member) {
    if (member != nullptr && member->is_repeated) close_scope(is_map(*member) ? '}' : ']');
  }

  void write_field(const MemberSchema& member, const WireField& field) {
    if (is_map(member)) return write_map_entry(*member.type_schema, field.bytes);
    if (const WireType type = get_wire_type(member.type); type != field.type) {
      for (WireReader packed(field.bytes); !packed.is_at_end();) write_field(member, packed.read_value(type));
      return;
    }
    if (member.is_repeated) start_element();
    write_value(member, field);
  }

  // A serialized entry always has its key, then its value.
  void write_map_entry(const TypeSchema& type, std::string_view entry) {
    WireReader reader(entry);
    const WireField key = reader.read_field();
    std::string text(key.bytes);
    if (key.type != WireType::kBytes) {
      JsonBuffer scalar(0);
      append_json_scalar(scalar, type.members.at(1).type, key.bits);
      text = scalar.take_text();
      std::erase(text, '"');
    }
    start_element();
    json_.append_string(text);
    finish_key();
    write_value(type.members.at(2), reader.read_field());
  }

  void write_value(const MemberSchema& member, const WireField& field) {
    if (member.type == FieldType::kMessage) return write_message(*member.type_schema, field.bytes);
    if (member.type == FieldType::kString) {
      if (field.bytes.size() <= format_.max_string_bytes) return json_.append_string(field.bytes);
      return json_.append_string(truncate_utf8(std::string(field.bytes), format_.max_string_bytes) + "...");
    }
    if (member.type == FieldType::kBytes) {
      std::string base64;
      google::protobuf::Base64Escape(std::string(field.bytes), &base64);
      return json_.append_quoted(base64);
    }
    if (member.type == FieldType::kEnum) {
      if (const MemberSchema* value = member.type_schema->find_member(field.bits))
        return json_.append_quoted(value->name);
    }
    append_json_scalar(json_, member.type, field.bits);
  }

  const JsonFormat format_;
  JsonBuffer& json_;
  size_t depth_ = 0;
  bool is_scope_empty_ = true;
};

}  // namespace

std::string format_json(const google::protobuf::MessageLite& message, JsonFormat format) {
  constexpr size_t kTypicalExpansion = 4;
  const std::string bytes = message.SerializeAsString();
  JsonBuffer json(kTypicalExpansion * bytes.size());
  JsonWriter(format, json).write_message(get_type_schema(message.GetTypeName()), bytes);
  return json.take_text();
}

}  // namespace jvmwatch
