#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The names and types of jvmwatch's messages. Their classes use protobuf's lite runtime, which has no reflection.
namespace jvmwatch {

// The values are those of FieldDescriptorProto.Type.
enum class FieldType {
  kNone,
  kDouble,
  kFloat,
  kInt64,
  kUint64,
  kInt32,
  kFixed64,
  kFixed32,
  kBool,
  kString,
  kGroup,
  kMessage,
  kBytes,
  kUint32,
  kEnum,
  kSfixed32,
  kSfixed64,
  kSint32,
  kSint64,
};

struct TypeSchema;

// A field of a message, or a value of an enum, which has only a name.
struct MemberSchema {
  std::string_view name;
  FieldType type = FieldType::kNone;
  bool is_repeated = false;
  const TypeSchema* type_schema = nullptr;  // For kMessage and kEnum
};

struct TypeSchema {
  // Returns null for an unknown number.
  const MemberSchema* find_member(uint64_t number) const {
    return number < members.size() && !members[number].name.empty() ? &members[number] : nullptr;
  }

  std::vector<MemberSchema> members;  // Indexed by number; no enum in proto/ has a negative value
  bool is_map_entry = false;
};

// The serialized FileDescriptorSet of proto/.
std::string_view get_descriptor_set();

// `name` is qualified: "jvmwatch.v1.Report". The first call parses the descriptors. Thread-safe.
const TypeSchema& get_type_schema(const std::string& name);

}  // namespace jvmwatch
