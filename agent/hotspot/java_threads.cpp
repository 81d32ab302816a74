#include "agent/hotspot/java_threads.h"

#include <boost/locale/encoding_utf.hpp>

#include <atomic>

#include "agent/jvm/jni_support.h"
#include "base/error.h"
#include "base/text.h"

namespace jvmwatch {

CurrentJavaThread::CurrentJavaThread(const Jvm& jvm, JNIEnv* jni)
    : vm_(jvm.vm),
      state_offset_(jvm.structs.get_offset("JavaThread::_thread_state")),
      new_state_(jvm.structs.get_constant("_thread_new")),
      vm_state_(jvm.structs.get_constant("_thread_in_vm")),
      native_state_(jvm.structs.get_constant("_thread_in_native")),
      blocked_state_(jvm.structs.get_constant("_thread_blocked")) {
  const LocalFrame frame(jni);
  jfieldID address_field = find_field(jni, find_class(jni, "java/lang/Thread"), "eetop", "J");
  if (address_field == nullptr) throw_error("java.lang.Thread has no eetop field");
  // The JNIEnv is a member of the JavaThread.
  const uintptr_t address = jni->GetLongField(get_current_thread(jvm.jvmti), address_field);
  jni_offset_ = reinterpret_cast<uintptr_t>(jni) - address;
  if (jni_offset_ >= jvm.structs.get_type_size("JavaThread") || read_state(address) != native_state_) {
    throw_error("unexpected JavaThread layout: JNIEnv at offset {}", jni_offset_);
  }
}

uintptr_t CurrentJavaThread::get_address() const {
  void* jni = nullptr;
  return vm_->GetEnv(&jni, JNI_VERSION_1_6) == JNI_OK ? reinterpret_cast<uintptr_t>(jni) - jni_offset_ : 0;
}

JNIEnv* CurrentJavaThread::enter_native_state() const {
  const uintptr_t address = get_address();
  if (address == 0) return nullptr;
  const std::atomic_ref state(*reinterpret_cast<int32_t*>(address + state_offset_));
  if (state == vm_state_) state = native_state_;
  return state == native_state_ ? reinterpret_cast<JNIEnv*>(address + jni_offset_) : nullptr;
}

void CurrentJavaThread::block_safepoints() const {
  std::atomic_ref(*reinterpret_cast<int32_t*>(get_address() + state_offset_)) = vm_state_;
}

bool CurrentJavaThread::is_running(uintptr_t address) const {
  const int32_t state = read_state(address);
  return state != new_state_ && state != native_state_ && state != blocked_state_;
}

std::vector<uintptr_t> list_java_threads(const VmStructs& structs) {
  if (const uintptr_t length = structs.resolve_path("ThreadsSMRSupport::_java_thread_list > ThreadsList::_length")) {
    const auto* first = read_memory<const uintptr_t*>(
        structs.resolve_path("ThreadsSMRSupport::_java_thread_list > ThreadsList::_threads"));
    return {first, first + read_memory<uint32_t>(length)};
  }
  const size_t next_offset = structs.get_offset("JavaThread::_next");
  std::vector<uintptr_t> addresses;
  for (uintptr_t link = structs.find_address("Threads::_thread_list");
       link != 0 && read_memory<uintptr_t>(link) != 0;) {
    link = addresses.emplace_back(read_memory<uintptr_t>(link)) + next_offset;
  }
  return addresses;
}

JavaThreadList::JavaThreadList(const Jvm& jvm, const HeapLayout& layout)
    : structs_(jvm.structs),
      layout_(layout),
      is_object_handle_(jvm.version >= 16),
      object_offset_(structs_.get_offset("JavaThread::_threadObj")),
      anchor_offset_(structs_.get_offset("JavaThread::_anchor")),
      stack_end_offset_(structs_.get_offset("JavaThread::_stack_base|Thread::_stack_base")),
      mounted_offset_(structs_.find_offset("JavaThread::_vthread")) {}

std::vector<JavaThreadList::Thread> JavaThreadList::read_threads() const {
  const auto read_object = [&](uintptr_t field) {
    return layout_.objects.resolve_handle(is_object_handle_ ? read_memory<uintptr_t>(field) : field);
  };
  std::vector<Thread> threads;
  for (const uintptr_t address : list_java_threads(structs_)) {
    threads.push_back({.address = address,
                       .object = read_object(address + object_offset_),
                       .mounted_object = read_object(address + mounted_offset_.value_or(object_offset_)),
                       .anchor = address + anchor_offset_,
                       .stack_end = read_memory<uintptr_t>(address + stack_end_offset_)});
  }
  return threads;
}

uintptr_t JavaThreadList::find_field(uintptr_t object, std::string_view name) const {
  if (object == 0) return 0;
  const auto [entry, is_new] = field_offsets_.try_emplace({layout_.objects.get_klass(object), name});
  for (uintptr_t klass = entry->first.first; is_new && klass != 0; klass = layout_.classes.get_superclass(klass)) {
    for (const ClassMetadata::Field& field : layout_.classes.get_fields(klass)) {
      if (field.name == name && !field.is_static) entry->second = field.offset;
    }
  }
  return entry->second == 0 ? 0 : object + entry->second;
}

uintptr_t JavaThreadList::read_reference_field(uintptr_t object, std::string_view name) const {
  const uintptr_t field = find_field(object, name);
  return field == 0 ? 0 : layout_.objects.read_reference(field);
}

std::string JavaThreadList::read_name(uintptr_t object) const {
  constexpr size_t kMaxNameBytes = 256;
  return read_string(read_reference_field(object, "name"), kMaxNameBytes);
}

std::string JavaThreadList::read_string(uintptr_t string, size_t max_bytes) const {
  const uintptr_t array = read_reference_field(string, "value");
  if (array == 0) return {};
  const ClassMetadata::Layout array_layout = layout_.classes.get_layout(layout_.objects.get_klass(array));
  const size_t size =
      std::min(size_t{layout_.objects.get_array_length(array)} << array_layout.element_shift, 2 * max_bytes);
  // JDK 8 has no coder field, and always uses UTF-16.
  const uintptr_t coder = find_field(string, "coder");
  const bool is_latin1 = coder != 0 && read_memory<uint8_t>(coder) == 0;
  std::u16string text;
  for (uintptr_t unit = array + array_layout.base_bytes, end = unit + size; unit < end; unit += is_latin1 ? 1 : 2) {
    text += is_latin1 ? char16_t{read_memory<uint8_t>(unit)} : read_memory<char16_t>(unit);
  }
  return truncate_utf8(boost::locale::conv::utf_to_utf<char>(text), max_bytes);
}

jint JavaThreadList::read_status(uintptr_t object) const {
  // From JDK 19 on, the status is in Thread.FieldHolder.
  const uintptr_t field = find_field(mounted_offset_ ? read_reference_field(object, "holder") : object, "threadStatus");
  return field == 0 ? 0 : read_memory<jint>(field);
}

}  // namespace jvmwatch
