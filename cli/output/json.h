#pragma once

#include <google/protobuf/message_lite.h>
#include <google/protobuf/util/type_resolver.h>

#include <string>

namespace jvmwatch {

enum class JsonLayout { kIndented, kOneLine };

// Protobuf's JSON mapping, with the field names of the .proto files. Ends with a newline.
std::string to_json(const google::protobuf::MessageLite& message, JsonLayout layout = JsonLayout::kIndented);

// The inverse of to_json. Throws if `json` does not match the type of `message`.
void from_json(const std::string& json, google::protobuf::MessageLite& message);

// Resolves "/jvmwatch.v1.NAME" for libprotobuf's JSON functions.
google::protobuf::util::TypeResolver* get_type_resolver();

}  // namespace jvmwatch
