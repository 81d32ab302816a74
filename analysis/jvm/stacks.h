#pragma once

#include <string>
#include <string_view>

#include "jvmwatch/v1/report.pb.h"

namespace jvmwatch {

using Frames = google::protobuf::RepeatedPtrField<v1::StackFrame>;

std::string format_method_name(const v1::StackFrame& frame);  // "a.B.run"
std::string format_frame(const v1::StackFrame& frame);        // "a.B.run(B.java:7)"

// "deflateInit2_ (libzip.so)", or without a symbol "libzip.so+0x1a2b".
std::string format_native_frame(const v1::NativeFrame& frame);

// Never UNKNOWN: a frame without an origin, as in an older report, is the JDK's by its name or else the application's.
v1::ClassOrigin get_origin(const v1::StackFrame& frame);

// The innermost application frame, or else the innermost outside the JDK, or else the innermost. Null if empty.
const v1::StackFrame* find_application_frame(const Frames& frames);

// Whether find_application_frame() gives the same method and line for both stacks.
bool has_same_origin(const Frames& a, const Frames& b);

// `method` is a qualified name from a holder path; a "(File.java:7)" suffix is ignored.
bool is_method(const v1::StackFrame& frame, std::string_view method);

}  // namespace jvmwatch
