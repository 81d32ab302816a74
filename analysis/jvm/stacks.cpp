#include "analysis/jvm/stacks.h"

#include <algorithm>
#include <format>

#include "analysis/jvm/java_names.h"

namespace jvmwatch {

std::string format_method_name(const v1::StackFrame& frame) { return frame.class_name() + '.' + frame.method(); }

std::string format_frame(const v1::StackFrame& frame) {
  if (frame.native()) return format_method_name(frame) + "(Native Method)";
  if (frame.file().empty()) return format_method_name(frame);
  if (frame.line() == 0) return std::format("{}({})", format_method_name(frame), frame.file());
  return std::format("{}({}:{})", format_method_name(frame), frame.file(), frame.line());
}

std::string format_native_frame(const v1::NativeFrame& frame) {
  if (frame.library().empty()) return frame.function().empty() ? "unknown code" : frame.function();
  if (frame.function().empty()) return std::format("{}+{:#x}", frame.library(), frame.offset());
  return std::format("{} ({})", frame.function(), frame.library());
}

v1::ClassOrigin get_origin(const v1::StackFrame& frame) {
  if (frame.origin() != v1::CLASS_ORIGIN_UNKNOWN && v1::ClassOrigin_IsValid(frame.origin())) return frame.origin();
  return is_jdk_class(frame.class_name()) ? v1::CLASS_ORIGIN_JDK : v1::CLASS_ORIGIN_APPLICATION;
}

const v1::StackFrame* find_application_frame(const Frames& frames) {
  for (const v1::ClassOrigin origin : {v1::CLASS_ORIGIN_APPLICATION, v1::CLASS_ORIGIN_LIBRARY}) {
    if (const auto frame = std::ranges::find(frames, origin, get_origin); frame != frames.end()) return &*frame;
  }
  return frames.empty() ? nullptr : &frames[0];
}

bool has_same_origin(const Frames& a, const Frames& b) {
  return !a.empty() && !b.empty() &&
         format_frame(*find_application_frame(a)) == format_frame(*find_application_frame(b));
}

bool is_method(const v1::StackFrame& frame, std::string_view method) {
  return method.substr(0, method.find('(')) == format_method_name(frame);
}

}  // namespace jvmwatch
