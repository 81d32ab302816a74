#include "exporters/text/stack_text.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <span>

#include "base/text.h"
#include "base/units.h"

namespace jvmwatch {
namespace {

bool is_synthetic_frame(const v1::StackFrame& frame) {
  return frame.class_name().starts_with("java.lang.invoke.") || frame.class_name().contains("$$Lambda");
}

bool is_jdk_frame(const v1::StackFrame* frame) { return get_origin(*frame) == v1::CLASS_ORIGIN_JDK; }

// The first two components of the package name.
std::string_view get_package_prefix(std::string_view class_name) {
  const std::string_view package = class_name.substr(0, class_name.rfind('.'));
  return package.substr(0, package.find('.', package.find('.') + 1));
}

// Names the first packages of `frames`. Libraries are more informative than the JDK.
std::string format_frame_run(std::span<const v1::StackFrame* const> frames, int64_t omitted_count) {
  constexpr size_t kMaxPackages = 3;
  if (frames.empty()) return std::format("... {} omitted", format_count(omitted_count, "frame"));
  if (frames.size() == 1 && omitted_count == 0) return format_frame(*frames[0]);

  const bool is_only_jdk = std::ranges::all_of(frames, is_jdk_frame);
  std::vector<std::string_view> packages;
  for (const v1::StackFrame* frame : frames) {
    const std::string_view package = get_package_prefix(frame->class_name());
    if ((is_only_jdk || !is_jdk_frame(frame)) && !std::ranges::contains(packages, package)) packages.push_back(package);
  }
  return std::format("... {} in {}{}", format_count(frames.size() + omitted_count, "frame"),
                     join(packages | std::views::take(kMaxPackages), ", "),
                     packages.size() > kMaxPackages ? " and others" : "");
}

}  // namespace

std::vector<std::string> format_folded_stack(const Frames& frames, size_t max_lines) {
  // Without application frames, libraries take their place, and then the JDK.
  v1::ClassOrigin shown_origin = v1::CLASS_ORIGIN_JDK;
  for (const v1::StackFrame& frame : frames) {
    if (!is_synthetic_frame(frame)) shown_origin = std::max(shown_origin, get_origin(frame));
  }
  // Of the innermost JDK frames only the outermost is shown, which is the method that other code called.
  int start_index = 0;
  for (int i = 0; shown_origin != v1::CLASS_ORIGIN_JDK && i < frames.size(); ++i) {
    if (is_synthetic_frame(frames[i])) continue;
    if (get_origin(frames[i]) != v1::CLASS_ORIGIN_JDK) break;
    start_index = i;
  }
  const size_t innermost_count = std::max<size_t>(1, max_lines / 2);
  std::vector<std::string> lines;
  std::vector<const v1::StackFrame*> folded_frames;
  int64_t omitted_count = 0;
  const auto has_folded_frames = [&] { return !folded_frames.empty() || omitted_count > 0; };
  for (const v1::StackFrame& frame : frames | std::views::drop(start_index)) {
    if (!is_synthetic_frame(frame)) {
      if (get_origin(frame) == shown_origin || (lines.size() < innermost_count && !has_folded_frames())) {
        if (lines.size() + (has_folded_frames() ? 2 : 1) > max_lines) return lines;
        if (has_folded_frames()) lines.push_back(format_frame_run(folded_frames, omitted_count));
        lines.push_back(format_frame(frame));
        folded_frames.clear();
        omitted_count = 0;
      } else {
        folded_frames.push_back(&frame);
      }
    }
    if (!lines.empty()) omitted_count += frame.omitted_callers();
  }
  // The JDK frames that start a thread are always the same.
  const bool is_informative = omitted_count > 0 || !std::ranges::all_of(folded_frames, is_jdk_frame);
  if (is_informative && lines.size() < max_lines) lines.push_back(format_frame_run(folded_frames, omitted_count));
  return lines;
}

std::vector<std::string> format_native_stack(const v1::AllocationSite& site, size_t max_lines) {
  constexpr size_t kMaxFunctionBytes = 80;  // The name of a C++ template instantiation can fill a screen
  std::vector<std::string> lines;
  // If not all frames fit, the library's innermost named function is more informative than its callees.
  const auto& frames = site.native_frames();
  auto first = std::ranges::find_if(frames, [&](const v1::NativeFrame& frame) {
    return frame.library() == site.library() && !frame.function().empty();
  });
  if (first == frames.end() || static_cast<size_t>(frames.size()) <= max_lines) first = frames.begin();
  for (v1::NativeFrame frame : std::ranges::subrange(first, frames.end()) | std::views::take(max_lines)) {
    if (frame.function().size() > kMaxFunctionBytes)
      frame.set_function(truncate_utf8(frame.function(), kMaxFunctionBytes) + "...");
    lines.push_back(format_native_frame(frame));
  }
  return lines;
}

}  // namespace jvmwatch
