#include "agent/events/mutator_clock.h"

#include <gtest/gtest.h>

#include <thread>

namespace jvmwatch {
namespace {

TEST(MutatorClock, ExcludesPauseTime) {
  const MonotonicTime start_time = MonotonicClock::now();
  MutatorClock clock(start_time);
  clock.on_pause_start();
  const MutatorTime pause_time = clock.now();
  std::this_thread::sleep_for(20ms);
  EXPECT_EQ(clock.now(), pause_time);
  clock.on_pause_finish();
  const MutatorTime end_time = clock.now();
  EXPECT_LE(end_time.time_since_epoch(), MonotonicClock::now() - start_time - 20ms);
  EXPECT_EQ(clock.get_last_pause_time(), pause_time);
  EXPECT_EQ(clock.get_pause_count(), 1);
}

TEST(MutatorClock, NeverDecreasesDuringConcurrentPauses) {
  MutatorClock clock(MonotonicClock::now());
  std::thread vm_thread([&] {
    while (clock.get_pause_count() < 200'000) {
      clock.on_pause_start();
      clock.on_pause_finish();
    }
  });
  int decrease_count = 0;
  for (MutatorTime previous_time; clock.get_pause_count() < 200'000;) {
    const MutatorTime time = clock.now();
    decrease_count += time < previous_time ? 1 : 0;
    previous_time = time;
  }
  vm_thread.join();
  EXPECT_EQ(decrease_count, 0);
}

TEST(MutatorClock, IgnoresFinishWithoutStart) {
  MutatorClock clock(MonotonicClock::now());
  clock.on_pause_finish();
  EXPECT_EQ(clock.get_pause_count(), 0);
}

}  // namespace
}  // namespace jvmwatch
