#pragma once

#include <optional>

#include "agent/hotspot/library_statics.h"
#include "agent/metrics/poll_task.h"

namespace jvmwatch {

// Reads the NIO buffer pools and the finalizer backlog.
class BufferPoolPoller : public PollTask {
 public:
  static constexpr PollSettings kSettings{.source = "buffer_pools", .feature = Feature::kBufferPools};

  bool poll(PollContext& context, MonotonicTime /*now*/) override {
    if (!statics_ && context.can_allocate()) statics_.emplace(context.jvm, context.jni);
    if (!statics_) return false;
    statics_->read_into(*context.values.measures.mutable_sample(), context.jvm.version > 8 || context.can_allocate());
    return true;
  }

 private:
  std::optional<LibraryStatics> statics_;
};

}  // namespace jvmwatch
