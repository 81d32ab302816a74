#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>

#include "agent/hotspot/code_sources.h"
#include "analysis/jvm/stack_trimming.h"

namespace jvmwatch {

using RawFrames = std::span<const jvmtiFrameInfo>;

// The calling thread's innermost frames.
class CurrentStack {
 public:
  static constexpr int kMaxFrames = 512;

  explicit CurrentStack(const Jvm& jvm);

  RawFrames get_frames() const { return {frames_.data(), static_cast<size_t>(count_)}; }

 private:
  std::array<jvmtiFrameInfo, kMaxFrames> frames_;
  jint count_ = 0;
};

uint64_t hash_frames(RawFrames frames, std::string_view label);

constexpr size_t kMaxFrameNameBytes = 256;

// A serialized v1::StackFrame, a third of the size of the message object.
using PackedFrame = std::shared_ptr<const std::string>;

// Packs the frames that select_frames() keeps of a stack that was read up to CurrentStack::kMaxFrames.
std::vector<PackedFrame> pack_stack(size_t frame_count, const std::function<bool(size_t)>& is_application,
                                    const std::function<PackedFrame(size_t)>& pack_frame);

// Resolves jmethodIDs to names. An ID is valid only while its class is loaded, so frames are resolved while they are on
// the stack; afterwards IDs are only compared.
class FrameResolver {
 public:
  explicit FrameResolver(jvmtiEnv* jvmti) : jvmti_(jvmti) {}

  LiveClassOrigins& get_origins() { return origins_; }

  // Both return at most kMaxStackFrames frames.
  std::vector<PackedFrame> resolve_packed_frames(JNIEnv* jni, RawFrames frames);
  Frames resolve_frames(JNIEnv* jni, RawFrames frames);

  // The number of frames and methods that were not in a cache.
  int64_t get_miss_count() const { return miss_count_; }

 private:
  std::string resolve_frame(JNIEnv* jni, const jvmtiFrameInfo& frame);
  PackedFrame get_packed_frame(JNIEnv* jni, const jvmtiFrameInfo& frame);
  bool is_application_method(JNIEnv* jni, jmethodID method);
  void drop_stale_origins();

  jvmtiEnv* jvmti_;
  LiveClassOrigins origins_;
  std::mutex mutex_;
  int origins_version_ = 0;  // Of the two caches
  boost::unordered_flat_map<jmethodID, bool> is_application_by_method_;
  std::unordered_map<uint64_t, PackedFrame> cache_;
  std::atomic<int64_t> miss_count_ = 0;
};

}  // namespace jvmwatch
