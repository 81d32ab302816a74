#pragma once

#include "agent/snapshot/snapshot.h"

namespace jvmwatch {

// Makes the JVM write a heap dump to a private temporary directory, analyzes it, and removes it.
class HeapDumpAnalyzer {
 public:
  // Allocates the path's Java string in advance, which would fail on a full heap. Never destroyed.
  explicit HeapDumpAnalyzer(JNIEnv* jni);

  // `method` is kDump or kInProcessDump.
  v1::HeapAnalysis analyze_heap(const Jvm& jvm, JNIEnv* jni, std::span<const jweak> weak_samples, SnapshotMethod method,
                                int64_t heap_bytes, MonotonicTime deadline, const v1::HeapQuery& query) const;
  void remove_abandoned_dumps() const;

 private:
  void check_free_space(int64_t heap_bytes, int jdk_version) const;

  std::string temporary_directory_;
  std::string dump_directory_;
  jstring dump_path_ = nullptr;
};

}  // namespace jvmwatch
