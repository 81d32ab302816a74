#pragma once

#include <jni.h>

#include <string>
#include <vector>

#include "agent/hotspot/heap_regions.h"
#include "jvmwatch/v1/heap.pb.h"

namespace jvmwatch {

// The starting points of a heap traversal. Each jobject is the address of a word that points to the object.
struct RootSet {
  struct RootSource {
    v1::PathStep::Kind kind{};
    size_t thread_index = 0;  // Into `thread_names`
    jmethodID method = nullptr;

    auto operator<=>(const RootSource&) const = default;
  };
  struct Root {
    jobject object;
    size_t source_index;  // Into `sources`
  };

  std::vector<std::string> thread_names{"(new)"};  // Names that differ only in a number are merged
  std::vector<RootSource> sources;
  std::vector<Root> roots;
  bool lacks_locals = false;  // Every stack word that points to an object must be taken for a root
  std::vector<AddressRange>
      used_ranges;  // See find_used_ranges(). Empty in a child process, which may read any address
  std::vector<jobject> classes;
  std::vector<jobject> samples;
};

}  // namespace jvmwatch
