#include "agent/hotspot/library_statics.h"

#include "base/error.h"

namespace jvmwatch {

LibraryStatics::LibraryStatics(const Jvm& jvm, JNIEnv* jni)
    : jvmti_(jvm.jvmti),
      jni_(jni),
      find_loaded_class_(reinterpret_cast<decltype(find_loaded_class_)>(jvm.find_symbol("JVM_FindLoadedClass"))),
      atomic_value_(find_field(jni, find_class(jni, "java/util/concurrent/atomic/AtomicLong"), "value", "J")) {
  if (find_loaded_class_ == nullptr || atomic_value_ == nullptr)
    throw_error("cannot find JVM_FindLoadedClass or the field AtomicLong.value");
  constexpr const char* kAtomic = "Ljava/util/concurrent/atomic/AtomicLong;";
  const bool is_jdk_8 = jvm.version == 8;
  const auto add_mapped_pool = [&](const char* pool, const char* type) {
    buffer_pools_.emplace_back(pool, make_statics(type, {{"count", "I"}, {"totalSize", "J"}, {"totalCapacity", "J"}}));
  };
  buffer_pools_.emplace_back("direct",
                             make_statics("java.nio.Bits", {{is_jdk_8 ? "count" : "COUNT", kAtomic},
                                                            {is_jdk_8 ? "reservedMemory" : "RESERVED_MEMORY", kAtomic},
                                                            {is_jdk_8 ? "totalCapacity" : "TOTAL_CAPACITY", kAtomic}}));
  if (jvm.version < 14) {
    add_mapped_pool("mapped", "sun.nio.ch.FileChannelImpl$Unmapper");
  } else {
    add_mapped_pool("mapped", "sun.nio.ch.FileChannelImpl$DefaultUnmapper");
    add_mapped_pool("mapped - 'non-volatile memory'", "sun.nio.ch.FileChannelImpl$SyncUnmapper");
  }
  finalizers_ = make_statics(is_jdk_8 ? "sun.misc.VM" : "jdk.internal.misc.VM", {{"finalRefCount", "I"}});
}

LibraryStatics::Statics LibraryStatics::make_statics(const char* class_name, std::vector<Statics::Field> fields) const {
  jstring name = jni_->NewStringUTF(class_name);
  check_jni(jni_, "NewStringUTF");
  return {{jni_, name}, std::move(fields)};
}

std::optional<std::vector<int64_t>> LibraryStatics::read_values(Statics& statics, bool should_find_class) const {
  if (statics.type.get() == nullptr) {
    jclass type = should_find_class ? find_loaded_class_(jni_, nullptr, statics.class_name.get()) : nullptr;
    check_jni(jni_, "FindLoadedClass");
    jint status = 0;
    if (type != nullptr) check_jvmti(jvmti_->GetClassStatus(type, &status), "GetClassStatus");
    if ((status & JVMTI_CLASS_STATUS_INITIALIZED) == 0) return std::vector<int64_t>(statics.fields.size());
    for (Statics::Field& field : statics.fields) field.id = find_static_field(jni_, type, field.name, field.signature);
    statics.type = {jni_, type};
  }
  std::vector<int64_t> result;
  jclass type = statics.type.get();
  for (const Statics::Field& field : statics.fields) {
    if (field.id == nullptr) return std::nullopt;
    if (field.signature[0] == 'I') result.push_back(jni_->GetStaticIntField(type, field.id));
    if (field.signature[0] == 'J') result.push_back(jni_->GetStaticLongField(type, field.id));
    if (field.signature[0] == 'L') {
      result.push_back(jni_->GetLongField(jni_->GetStaticObjectField(type, field.id), atomic_value_));
    }
  }
  return result;
}

void LibraryStatics::read_into(v1::Sample& sample, bool should_find_classes) {
  sample.clear_buffer_pools();
  for (auto& [name, pool_statics] : buffer_pools_) {
    const auto counts = read_values(pool_statics, should_find_classes);
    if (!counts) continue;
    v1::BufferPool& pool = *sample.add_buffer_pools();
    pool.set_name(name);
    pool.set_buffers((*counts)[0]);
    pool.set_used_bytes((*counts)[1]);
    pool.set_capacity_bytes((*counts)[2]);
  }
  if (const auto pending = read_values(finalizers_, should_find_classes))
    sample.set_objects_pending_finalization(pending->front());
}

}  // namespace jvmwatch
