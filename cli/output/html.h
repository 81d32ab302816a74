#pragma once

#include <google/protobuf/message_lite.h>

#include <string>

namespace jvmwatch {

// Writes the page for a GC report, a heap analysis or a triage report, and prints `path` on stderr.
// Does nothing if `path` is empty.
void write_html(const std::string& path, const google::protobuf::MessageLite& message,
                std::string_view attachment = "null");

}  // namespace jvmwatch
