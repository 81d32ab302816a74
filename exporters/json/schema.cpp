#include "exporters/json/schema.h"

#include <algorithm>
#include <map>
#include <vector>

#include "exporters/json/wire_fields.h"

asm(".pushsection .rodata.jvmwatch_descriptors, \"a\"\n"
    "jvmwatch_descriptors_begin: .incbin \"" DESCRIPTORS_FILE
    "\"\n"
    "jvmwatch_descriptors_end:\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char jvmwatch_descriptors_begin[], jvmwatch_descriptors_end[];

namespace jvmwatch {
namespace {

using TypesByName = std::map<std::string, TypeSchema>;  // Names start with a dot, as in descriptors

// Field numbers in google/protobuf/descriptor.proto.
constexpr uint32_t kNameField = 1;  // Of every kind of descriptor
constexpr uint32_t kSetFiles = 1;
constexpr uint32_t kFilePackage = 2, kFileMessages = 4, kFileEnums = 5;
constexpr uint32_t kMessageFields = 2, kMessageMessages = 3, kMessageEnums = 4, kMessageOptions = 7;
constexpr uint32_t kOptionMapEntry = 7;
constexpr uint32_t kFieldNumber = 3, kFieldLabel = 4, kFieldType = 5, kFieldTypeName = 6;
constexpr uint32_t kEnumValues = 2, kEnumValueNumber = 2;
constexpr uint64_t kLabelRepeated = 3;

std::vector<WireField> select_fields(std::string_view message, uint32_t number) {
  std::vector<WireField> fields;
  for (WireReader reader(message); !reader.is_at_end();) {
    if (const WireField field = reader.read_field(); field.number == number) fields.push_back(field);
  }
  return fields;
}

// Returns an empty value if `message` lacks the field.
WireField select_field(std::string_view message, uint32_t number) {
  const std::vector<WireField> fields = select_fields(message, number);
  return fields.empty() ? WireField() : fields.back();
}

std::string qualify_name(const std::string& scope, std::string_view descriptor) {
  return std::format("{}.{}", scope, select_field(descriptor, kNameField).bytes);
}

MemberSchema& add_member(TypeSchema& type, uint64_t number) {
  type.members.resize(std::max<size_t>(type.members.size(), number + 1));
  return type.members.at(number);
}

void add_enum_type(TypesByName& types, const std::string& scope, std::string_view descriptor) {
  TypeSchema& type = types[qualify_name(scope, descriptor)];
  for (const WireField& value : select_fields(descriptor, kEnumValues)) {
    add_member(type, select_field(value.bytes, kEnumValueNumber).bits).name =
        select_field(value.bytes, kNameField).bytes;
  }
}

void add_message_type(TypesByName& types, const std::string& scope, std::string_view descriptor) {
  const std::string name = qualify_name(scope, descriptor);
  TypeSchema& type = types[name];
  type.is_map_entry = select_field(select_field(descriptor, kMessageOptions).bytes, kOptionMapEntry).bits != 0;
  for (const WireField& field : select_fields(descriptor, kMessageFields)) {
    const std::string type_name(select_field(field.bytes, kFieldTypeName).bytes);
    add_member(type, select_field(field.bytes, kFieldNumber).bits) = {
        .name = select_field(field.bytes, kNameField).bytes,
        .type = static_cast<FieldType>(select_field(field.bytes, kFieldType).bits),
        .is_repeated = select_field(field.bytes, kFieldLabel).bits == kLabelRepeated,
        .type_schema = type_name.empty() ? nullptr : &types[type_name]};
  }
  for (const WireField& nested : select_fields(descriptor, kMessageMessages))
    add_message_type(types, name, nested.bytes);
  for (const WireField& nested : select_fields(descriptor, kMessageEnums)) add_enum_type(types, name, nested.bytes);
}

TypesByName parse_descriptor_set() {
  TypesByName types;
  for (const WireField& file : select_fields(get_descriptor_set(), kSetFiles)) {
    const std::string scope = std::format(".{}", select_field(file.bytes, kFilePackage).bytes);
    for (const WireField& type : select_fields(file.bytes, kFileMessages)) add_message_type(types, scope, type.bytes);
    for (const WireField& type : select_fields(file.bytes, kFileEnums)) add_enum_type(types, scope, type.bytes);
  }
  return types;
}

}  // namespace

std::string_view get_descriptor_set() { return {jvmwatch_descriptors_begin, jvmwatch_descriptors_end}; }

const TypeSchema& get_type_schema(const std::string& name) {
  static const auto* const types = new TypesByName(parse_descriptor_set());  // Other threads still run during exit()
  return types->at("." + name);
}

}  // namespace jvmwatch
