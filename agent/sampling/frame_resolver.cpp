#include "agent/sampling/frame_resolver.h"

#include "agent/jvm/jni_support.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

std::string sanitize_name(std::string_view text) { return truncate_utf8(to_valid_utf8(text), kMaxFrameNameBytes); }

}  // namespace

CurrentStack::CurrentStack(const Jvm& jvm) {
  // Null also means the current thread, but JDK 21 then blocks all virtual threads for up to 10 ms. Older JDKs search
  // their thread list for a non-null argument.
  jthread self = jvm.has_virtual_threads() ? get_current_thread(jvm.jvmti) : nullptr;
  if (jvm.jvmti->GetStackTrace(self, 0, kMaxFrames, frames_.data(), &count_) != JVMTI_ERROR_NONE) count_ = 0;
}

uint64_t hash_frames(RawFrames frames, std::string_view label) {
  const std::hash<std::string_view> hash;
  return hash({reinterpret_cast<const char*>(frames.data()), frames.size_bytes()}) * 31 + hash(label);
}

std::vector<PackedFrame> pack_stack(size_t frame_count, const std::function<bool(size_t)>& is_application,
                                    const std::function<PackedFrame(size_t)>& pack_frame) {
  // The last frame of a stack that fills the buffer is dropped, which marks the stack as incomplete.
  const bool is_cut = frame_count >= CurrentStack::kMaxFrames;
  std::vector<KeptFrame> kept = select_frames(is_cut ? CurrentStack::kMaxFrames - 1 : frame_count, is_application);
  if (is_cut) ++kept.back().omitted_callers;
  std::vector<PackedFrame> packed;
  packed.reserve(kept.size());
  for (const auto [index, omitted_callers] : kept) {
    packed.push_back(pack_frame(index));
    if (omitted_callers == 0) continue;
    v1::StackFrame omission;
    omission.set_omitted_callers(omitted_callers);
    packed.back() = std::make_shared<const std::string>(*packed.back() + omission.SerializeAsString());  // Merges
  }
  return packed;
}

std::string FrameResolver::resolve_frame(JNIEnv* jni, const jvmtiFrameInfo& frame) {
  v1::StackFrame resolved;
  jclass type = nullptr;
  JvmtiBuffer<char> method(jvmti_), file(jvmti_);
  if (jvmti_->GetMethodDeclaringClass(frame.method, &type) != JVMTI_ERROR_NONE) return {};
  resolved.set_class_name(sanitize_name(get_class_name(jvmti_, type)));
  if (jvmti_->GetMethodName(frame.method, method.get_data_out(), nullptr, nullptr) == JVMTI_ERROR_NONE) {
    resolved.set_method(sanitize_name(method.get()));
  }
  if (jvmti_->GetSourceFileName(type, file.get_data_out()) == JVMTI_ERROR_NONE)
    resolved.set_file(sanitize_name(file.get()));
  resolved.set_origin(origins_.get_origin(jni, type, resolved.class_name()));
  resolved.set_native(frame.location < 0);
  JvmtiBuffer<jvmtiLineNumberEntry> lines(jvmti_);
  if (jvmti_->GetLineNumberTable(frame.method, lines.get_count_out(), lines.get_data_out()) == JVMTI_ERROR_NONE) {
    jlocation nearest = -1;
    for (const jvmtiLineNumberEntry& entry : lines.get_items()) {
      if (entry.start_location > frame.location || entry.start_location <= nearest) continue;
      nearest = entry.start_location;
      resolved.set_line(entry.line_number);
    }
  }
  jni->DeleteLocalRef(type);
  return resolved.SerializeAsString();
}

PackedFrame FrameResolver::get_packed_frame(JNIEnv* jni, const jvmtiFrameInfo& frame) {
  constexpr size_t kMaxCachedFrames = 4096;
  const uint64_t key = hash_frames({&frame, 1}, "");
  std::unique_lock lock(mutex_);
  if (const auto found = cache_.find(key); found != cache_.end()) return found->second;
  lock.unlock();
  ++miss_count_;
  auto packed = std::make_shared<const std::string>(resolve_frame(jni, frame));
  lock.lock();
  if (cache_.size() >= kMaxCachedFrames) cache_.clear();
  cache_.emplace(key, packed);
  return packed;
}

// Much cheaper than resolving the frame, in time and in memory.
bool FrameResolver::is_application_method(JNIEnv* jni, jmethodID method) {
  constexpr size_t kMaxCachedMethods = 12'000;
  std::unique_lock lock(mutex_);
  if (const auto found = is_application_by_method_.find(method); found != is_application_by_method_.end())
    return found->second;
  lock.unlock();
  ++miss_count_;
  jclass type = nullptr;
  if (jvmti_->GetMethodDeclaringClass(method, &type) != JVMTI_ERROR_NONE) return false;
  const bool is_application =
      origins_.get_origin(jni, type, get_class_name(jvmti_, type)) == v1::CLASS_ORIGIN_APPLICATION;
  jni->DeleteLocalRef(type);
  lock.lock();
  if (is_application_by_method_.size() >= kMaxCachedMethods) is_application_by_method_.clear();
  return is_application_by_method_[method] = is_application;
}

void FrameResolver::drop_stale_origins() {
  const std::lock_guard lock(mutex_);
  if (const int version = origins_.get_version(); std::exchange(origins_version_, version) == version) return;
  cache_.clear();
  is_application_by_method_.clear();
}

std::vector<PackedFrame> FrameResolver::resolve_packed_frames(JNIEnv* jni, RawFrames frames) {
  const auto pack_frames = [&] {
    drop_stale_origins();
    return pack_stack(
        frames.size(), [&](size_t index) { return is_application_method(jni, frames[index].method); },
        [&](size_t index) { return get_packed_frame(jni, frames[index]); });
  };
  // One frame can change the origin of the others, as the first deployed class does for its launcher.
  const int version = origins_.get_version();
  std::vector<PackedFrame> packed = pack_frames();
  if (version != origins_.get_version()) packed = pack_frames();
  return packed;
}

Frames FrameResolver::resolve_frames(JNIEnv* jni, RawFrames frames) {
  Frames resolved;
  for (const PackedFrame& frame : resolve_packed_frames(jni, frames)) resolved.Add()->ParseFromString(*frame);
  return resolved;
}

}  // namespace jvmwatch
