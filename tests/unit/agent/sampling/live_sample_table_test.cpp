#include "agent/sampling/live_sample_table.h"

#include <gtest/gtest.h>

namespace jvmwatch {
namespace {

// Every JNI call is a point at which a safepoint can stop the thread while another one reads the table.
struct FakeJni : JNIEnv {
  explicit FakeJni(LiveSampleTable& sample_table) : table(sample_table) {
    function_table.NewWeakGlobalRef = [](JNIEnv*, jobject object) { return object; };
    function_table.IsSameObject = [](JNIEnv*, jobject, jobject) -> jboolean { return JNI_TRUE; };
    function_table.DeleteWeakGlobalRef = [](JNIEnv* jni, jweak) {
      auto& self = *static_cast<FakeJni*>(jni);
      std::vector<jweak> references;
      self.table.read_samples(MutatorTime::max(), &references);
      self.reference_counts_at_deletion.push_back(references.size());
    };
    functions = &function_table;
  }

  LiveSampleTable& table;
  JNINativeInterface_ function_table{};
  std::vector<size_t> reference_counts_at_deletion;
};

TEST(LiveSampleTable, RemovesWeakReferenceBeforeDeletingIt) {
  StackTable stacks(1 << 20);
  LiveSampleTable table;
  FakeJni jni(table);
  _jobject object;
  table.add_sample(&jni, &object, stacks.intern_stack({}), {.label = "a.B"});
  EXPECT_EQ(table.read_samples(MutatorTime::max()).live_samples.size(), 1);
  table.sweep_samples(&jni, MutatorTime(1s), {});
  EXPECT_EQ(jni.reference_counts_at_deletion, std::vector<size_t>{0});
}

}  // namespace
}  // namespace jvmwatch
