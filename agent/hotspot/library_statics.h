#pragma once

#include <optional>
#include <vector>

#include "agent/hotspot/jvm.h"
#include "agent/jvm/jni_support.h"

namespace jvmwatch {

// The buffer pools and the finalizer backlog, read from the static fields in which the class library counts them.
// Initializes no class: the counts of an uninitialized class are zero. Confined to one Java thread.
class LibraryStatics {
 public:
  LibraryStatics(const Jvm& jvm, JNIEnv* jni);

  // On JDK 8, a class lookup allocates its name on the Java heap.
  void read_into(v1::Sample& sample, bool should_find_classes);

 private:
  // Static fields of one class, each an int ("I"), a long ("J") or an AtomicLong.
  struct Statics {
    struct Field {
      const char* name;
      const char* signature;
      jfieldID id = nullptr;
    };
    GlobalRef<jstring> class_name;
    std::vector<Field> fields;
    GlobalRef<jclass> type;
  };

  Statics make_statics(const char* class_name, std::vector<Statics::Field> fields) const;
  std::optional<std::vector<int64_t>> read_values(Statics& statics, bool should_find_class) const;

  jvmtiEnv* jvmti_;
  JNIEnv* jni_;
  jclass (*find_loaded_class_)(JNIEnv*, jobject loader, jstring name);
  jfieldID atomic_value_;
  std::vector<std::pair<std::string, Statics>> buffer_pools_;
  Statics finalizers_;
};

}  // namespace jvmwatch
