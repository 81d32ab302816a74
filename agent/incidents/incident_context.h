#pragma once

#include <functional>

#include "agent/events/mutator_clock.h"
#include "agent/hotspot/heap_pools.h"
#include "agent/hotspot/jvm.h"
#include "agent/options/options.h"
#include "exporters/otlp/pusher.h"
#include "exporters/recording/recorder.h"

namespace jvmwatch {

// The parts of the agent that incident handling depends on. None of them is ever destroyed.
struct IncidentContext {
  const Jvm& jvm;
  const Options& options;
  const v1::Run& run;
  const HeapPools& heap_pools;
  const MutatorClock& clock;
  Recorder* recorder;                                   // Null if recording is off
  OtlpPusher* otlp_pusher;                              // Null without otlp=
  std::function<void(const v1::Event&)> enqueue_event;  // Must not block
  std::function<void()> flush_events;                   // Dispatches the queued events, then a new sample
};

}  // namespace jvmwatch
