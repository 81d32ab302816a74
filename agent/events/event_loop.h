#pragma once

#include <functional>

#include "agent/events/event_dispatcher.h"

namespace jvmwatch {

// The body of the `events` thread. Drains the dispatcher when events arrive, or calls `dispatch_sample` once a second
// instead, and then calls `on_batch_end`. Never returns, as events still arrive after VMDeath.
[[noreturn]] void run_event_loop(EventDispatcher& dispatcher, const std::function<void()>& dispatch_sample,
                                 const std::function<void()>& on_batch_end);

}  // namespace jvmwatch
