#include "analysis/heap/step_text.h"

#include <format>

namespace jvmwatch {

std::string format_step(const v1::PathStep& step) {
  const auto format_frame_root = [&](std::string_view root_kind) {
    const std::string thread =
        step.thread().empty() ? "an unnamed thread" : std::format("thread \"{}\"", step.thread());
    return std::format("{}{}{} on {}", root_kind, step.name().empty() ? "" : " in ", step.name(), thread);
  };
  switch (step.kind()) {
    case v1::PathStep::STATIC_FIELD:
      return "static " + step.name();
    case v1::PathStep::SOFT_REFERENT:
      return "soft reference";
    case v1::PathStep::FINALIZER_REFERENT:
      return "awaiting finalization";
    case v1::PathStep::JVM_LINK:
      return "its " + step.name();
    case v1::PathStep::THREAD:
      return std::format("thread \"{}\"", step.name());
    case v1::PathStep::STACK_LOCAL:
      return format_frame_root("local variable");
    case v1::PathStep::JNI_LOCAL:
      return format_frame_root("JNI local reference");
    case v1::PathStep::JNI_GLOBAL:
      return "JNI global reference";
    case v1::PathStep::LOADED_CLASS:
      return "loaded classes";
    case v1::PathStep::JVM_ROOT:
      return std::format("the JVM ({})", step.name());
    default:
      return step.name();
  }
}

}  // namespace jvmwatch
