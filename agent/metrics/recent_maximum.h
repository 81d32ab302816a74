#pragma once

#include <algorithm>
#include <array>

#include "base/time.h"

namespace jvmwatch {

// The longest duration in the current minute and the two before it, so that every value is visible to a scrape.
class RecentMaximum {
 public:
  void add(Duration value, MonotonicTime now) {
    const int64_t minute = to_minute(now);
    Slot& slot = slots_[minute % slots_.size()];
    slot = {minute, slot.minute == minute ? std::max(slot.value, value) : value};
  }

  Duration get_maximum(MonotonicTime now) const {
    Duration maximum{};
    for (const Slot& slot : slots_) {
      if (to_minute(now) - slot.minute < std::ssize(slots_)) maximum = std::max(maximum, slot.value);
    }
    return maximum;
  }

 private:
  struct Slot {
    int64_t minute = 0;
    Duration value{};
  };

  static int64_t to_minute(MonotonicTime time) { return time.time_since_epoch() / 1min; }

  std::array<Slot, 3> slots_{};
};

}  // namespace jvmwatch
