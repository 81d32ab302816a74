#pragma once

#include "base/time.h"
#include "jvmwatch/v1/measures.pb.h"

namespace jvmwatch {

// Adds one group of values to each scrape without entering the JVM. on_event() and collect() run under the
// dispatcher's lock, so state that only they use needs no lock, and the dispatcher's rules for callbacks apply.
class MetricSource {
 public:
  virtual ~MetricSource() = default;

  // Called before each scrape with no lock held. May block for under a second.
  virtual void wait_until_ready() {}

  virtual void on_event(const v1::Event& /*event*/) {}

  // `measures` holds the values of the sources that were registered earlier.
  virtual void collect(v1::Measures& measures, MonotonicTime now) = 0;
};

}  // namespace jvmwatch
