#include "agent/snapshot/heap_roots.h"

#include <numeric>

#include "agent/hotspot/thread_fields.h"
#include "analysis/heap/name_table.h"
#include "base/error.h"

namespace jvmwatch {
namespace {

using Step = v1::PathStep;

// GetObjectsWithTags compares every tagged object with every tag in its argument.
constexpr size_t kMaxSources = 4096;

jlong snapshot_count = 0;

}  // namespace

HeapRoots::HeapRoots(jvmtiEnv* jvmti, JNIEnv* jni, std::span<const jweak> weak_samples)
    : jvmti_(jvmti), jni_(jni), frame_(jni), first_tag_(++snapshot_count << 32) {
  const jlong global = intern_source({Step::JNI_GLOBAL});
  tag_threads();
  follow_references(
      0,
      [](jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo* info, jlong, jlong, jlong, jlong* tag, jlong*, jint,
         void* self) { return static_cast<HeapRoots*>(self)->on_root(kind, info, *tag); },
      this);
  collect_tagged_objects({&global, 1});  // There may be millions, so they are untagged first
  std::vector<jlong> other_tags(sources.size() - 1);
  std::iota(other_tags.begin(), other_tags.end(), global + 1);
  collect_tagged_objects(other_tags);
  if (is_out_of_memory_) throw_error("out of native memory while listing the GC roots");

  const auto loaded = get_loaded_classes(jvmti, jni);
  classes.assign(loaded.get_items().begin(), loaded.get_items().end());
  add_local_ref_capacity(classes.size() + weak_samples.size());
  for (jweak sample : weak_samples) samples.push_back(jni->NewLocalRef(sample));
}

void HeapRoots::add_local_ref_capacity(size_t count) {
  local_ref_count_ += count;
  reserve_local_refs(jni_, std::min<size_t>(local_ref_count_, INT32_MAX / 2));
}

jlong HeapRoots::intern_source(RootSource source) {
  if (sources.size() >= kMaxSources && !tags_.contains(source)) source = {source.kind};
  const auto [entry, is_new] = tags_.try_emplace(source, first_tag_ + sources.size());
  if (is_new) sources.push_back(source);
  return entry->second;
}

const HeapRoots::RootSource* HeapRoots::find_source(jlong tag) const {
  return static_cast<uint64_t>(tag - first_tag_) < sources.size() ? &sources[tag - first_tag_] : nullptr;
}

// Runs before FollowReferences, because the JVM looks up a thread's tag before it reports the thread.
void HeapRoots::tag_threads() {
  const LocalFrame frame(jni_);
  const auto threads = get_platform_threads(jvmti_, jni_);
  std::vector<std::string> names;
  for (jthread thread : threads.get_items()) names.push_back(get_thread_name(jni_, thread));
  heap::normalize_numbered_names(names);
  std::map<std::string, size_t> indexes;
  for (size_t i = 0; i < names.size(); ++i) {
    const auto [entry, is_new] = indexes.try_emplace(names[i], thread_names.size());
    if (is_new) thread_names.push_back(names[i]);
    check_jvmti(jvmti_->SetTag(threads.get()[i], intern_source({Step::THREAD, entry->second})), "SetTag");
  }
}

jint HeapRoots::on_root(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo* info, jlong& tag) noexcept {
  const auto get_thread_index = [&](jlong thread_tag) {
    return find_source(thread_tag) ? find_source(thread_tag)->thread_index : 0;
  };
  // A mounted virtual thread is reported among the threads, which precede the global references.
  if (kind == JVMTI_HEAP_REFERENCE_OTHER && !has_seen_global_reference_) kind = JVMTI_HEAP_REFERENCE_THREAD;
  RootSource source;
  switch (kind) {
    case JVMTI_HEAP_REFERENCE_THREAD:
      source = {Step::THREAD, get_thread_index(tag)};
      break;
    case JVMTI_HEAP_REFERENCE_STACK_LOCAL:
      source = {Step::STACK_LOCAL, get_thread_index(info->stack_local.thread_tag), info->stack_local.method};
      break;
    case JVMTI_HEAP_REFERENCE_JNI_LOCAL:
      source = {Step::JNI_LOCAL, get_thread_index(info->jni_local.thread_tag), info->jni_local.method};
      break;
    case JVMTI_HEAP_REFERENCE_JNI_GLOBAL:
      has_seen_global_reference_ = true;
      source = {Step::JNI_GLOBAL};
      break;
    default:
      // The remaining roots are classes, which GetLoadedClasses returns without a pause. Up to JDK 17, aborting during
      // root enumeration also avoids a pass over the whole heap.
      return JVMTI_VISIT_ABORT;
  }
  // A later source is more informative: global references come last, and of two frames the later is the caller,
  // which is more likely to be the application's.
  const RootSource* previous = find_source(tag);
  if (previous != nullptr && previous->kind == Step::THREAD) return 0;
  try {
    tag = intern_source(source);
    return 0;
  } catch (const std::bad_alloc&) {
    is_out_of_memory_ = true;
    return JVMTI_VISIT_ABORT;
  }
}

void HeapRoots::collect_tagged_objects(std::span<const jlong> tags) {
  JvmtiBuffer<jobject> objects(jvmti_);
  JvmtiBuffer<jlong> object_tags(jvmti_);
  check_jvmti(jvmti_->GetObjectsWithTags(tags.size(), tags.data(), objects.get_count_out(), objects.get_data_out(),
                                         object_tags.get_data_out()),
              "GetObjectsWithTags");
  add_local_ref_capacity(objects.get_items().size());
  for (jobject object : objects.get_items()) jvmti_->SetTag(object, 0);
  for (size_t i = 0; i < objects.get_items().size(); ++i) {
    roots.push_back({objects.get()[i], static_cast<size_t>(object_tags.get()[i] - first_tag_)});
  }
}

void HeapRoots::follow_references(jint filter, jvmtiHeapReferenceCallback callback, const void* user_data) {
  const jvmtiHeapCallbacks callbacks{.heap_reference_callback = callback};
  const MonotonicTime start_time = MonotonicClock::now();
  check_jvmti(jvmti_->FollowReferences(filter, nullptr, nullptr, &callbacks, user_data), "FollowReferences");
  pause_duration += MonotonicClock::now() - start_time;
}

// With only tagged objects reported, the JVM does not revert escape analysis again. One root must then be tagged, or
// the JVM walks the whole heap: threads are visited first, and the global reference is the fallback.
void HeapRoots::run_at_safepoint(const std::function<void()>& work, bool should_visit_stacks) {
  const GlobalRef<jobject> anchor(jni_, classes.front());
  if (anchor.get() == nullptr) throw_error("NewGlobalRef failed");
  const auto tag_all = [&](jlong tag) {
    for (const Root& root : roots) {
      if (sources[root.source_index].kind == Step::THREAD && !should_visit_stacks) jvmti_->SetTag(root.object, tag);
    }
    return jvmti_->SetTag(anchor.get(), tag);
  };
  check_jvmti(tag_all(1), "SetTag");
  follow_references(
      JVMTI_HEAP_FILTER_UNTAGGED,
      [](jvmtiHeapReferenceKind, const jvmtiHeapReferenceInfo*, jlong, jlong, jlong, jlong*, jlong*, jint,
         void* function) -> jint {
        (*static_cast<const std::function<void()>*>(function))();
        return JVMTI_VISIT_ABORT;
      },
      &work);
  tag_all(0);
}

}  // namespace jvmwatch
