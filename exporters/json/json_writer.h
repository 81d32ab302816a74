#pragma once

#include <google/protobuf/message_lite.h>

#include <string>

namespace jvmwatch {

struct JsonFormat {
  bool is_indented = false;
  size_t max_string_bytes = std::string::npos;  // Longer strings are truncated, before escaping
};

// Protobuf's JSON mapping, with the field names of the .proto files and no final newline. The agent cannot use
// libprotobuf's printer, which needs the full runtime.
std::string format_json(const google::protobuf::MessageLite& message, JsonFormat format = {});

}  // namespace jvmwatch
