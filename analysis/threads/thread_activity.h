#pragma once

#include "analysis/threads/parsed_dump.h"

namespace jvmwatch {

// What a stack shows its thread to be doing.
struct ThreadActivity {
  enum class Kind {
    kRunning,   // In Java code, or in a native method that computes
    kBlocking,  // In an I/O call or another native method
    kWaiting,   // Parked, sleeping or in Object.wait()
  };
  // Whether it is a problem if the thread remains there.
  enum class Risk {
    kNone,      // It waits for work, as far as the stack shows
    kPossible,  // The same call serves to wait for work and to wait for a result
    kCertain,
  };

  Kind kind = Kind::kWaiting;
  Risk risk = Risk::kNone;
};

// Only a known pattern gives a risk, so that an unknown way to wait for work is never taken for a problem.
ThreadActivity classify_stack(const FrameList& frames);

// Whether a thread waits for a lock only to take its turn at waiting for work, as several acceptors of one socket do.
// `owner` is the stack of the lock's owner, or empty if that is unknown.
bool is_follower(const FrameList& waiter, const FrameList& owner);

// Whether two stacks have the same callers, and the same innermost method outside the JDK.
bool is_in_same_method(const FrameList& first, const FrameList& second);

}  // namespace jvmwatch
