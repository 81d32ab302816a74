#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "agent/native/sample_selector.h"
#include "base/time.h"

namespace jvmwatch {

struct CompactJavaFrame {
  uint16_t method_id;  // In MethodNameTable
  uint16_t line;
};

// The stacks of one allocation, innermost frame first. Refers to no memory of the JVM.
struct CapturedStack {
  static constexpr size_t kMaxNativeFrames = 16;
  static constexpr size_t kMaxJavaFrames = 64;

  std::span<const uintptr_t> get_return_addresses() const { return {return_addresses.data(), native_frame_count}; }
  std::span<const CompactJavaFrame> get_java_frames() const { return {java_frames.data(), java_frame_count}; }

  uint8_t native_frame_count = 0, java_frame_count = 0;
  bool has_more_java_frames = false;
  std::array<uintptr_t, kMaxNativeFrames> return_addresses{};
  std::array<CompactJavaFrame, kMaxJavaFrames> java_frames{};
};

struct NativeSample {
  uint64_t id = 0;        // Assigned by NativeSampleTable
  uintptr_t address = 0;  // Of a block, or of one byte within a mapping
  MutatorTime allocation_time;
  double size = 0;
  double weight = 0;  // The bytes that this sample represents
  SampleSelector::Group group = 0;
  bool is_mapping = false;
  CapturedStack stack;
};

}  // namespace jvmwatch
