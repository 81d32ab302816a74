#include "analysis/threads/thread_groups.h"

#include <gtest/gtest.h>

#include <format>
#include <random>

#include "analysis/threads/thread_dump_parser.h"
#include "exporters/text/thread_text.h"

namespace jvmwatch {
namespace {

std::string format_thread(std::string_view name, std::string_view state, std::string_view stack) {
  return std::format("\"{}\" #9 prio=5 tid=0x1 nid=0x1f x\n   java.lang.Thread.State: {} (x)\n{}\n", name, state,
                     stack);
}

std::string format_blocked_thread(std::string_view name, int held_lock, int contended_lock) {
  return format_thread(name, "BLOCKED",
                       std::format("\tat A.b(A.java:1)\n\t- waiting to lock <0x{}> (a L)\n\t- locked <0x{}> (a L)\n",
                                   contended_lock, held_lock));
}

v1::ThreadDump analyze_dump(const std::string& text) { return group_threads(parse_thread_dump(text)); }

TEST(ThreadGroups, FindsCycleWithDuplicateNamesAndExcludesOtherWaiters) {
  const auto dump = analyze_dump(format_blocked_thread("t", 3, 1) + format_blocked_thread("t", 1, 2) +
                                 format_blocked_thread("t", 2, 1));
  ASSERT_EQ(dump.deadlocks_size(), 1);
  EXPECT_EQ(dump.deadlocks(0).members_size(), 2);
  EXPECT_EQ(dump.groups(0).threads_size(), 3);
  EXPECT_EQ(dump.contended_locks(0).waiters_size(), 2);
}

TEST(ThreadGroups, DoesNotTreatWaitingThreadAsMonitorOwner) {
  for (const char* object : {"<0x1> (a L)", "<no object reference available>"}) {
    const std::string waiter =
        format_thread("waiter", "WAITING",
                      std::format("\tat O.wait()\n\t- waiting on {}\n\tat A.b()\n\t- locked <0x1> (a L)\n", object));
    const auto dump = analyze_dump(format_blocked_thread("owner", 1, 7) + waiter + format_blocked_thread("next", 2, 1));
    for (const auto& lock : dump.contended_locks()) {
      if (lock.lock().address() != "0x1") continue;
      EXPECT_EQ(lock.owner().threads(0).name(), "owner");
    }
    EXPECT_EQ(dump.contended_locks_size(), 2);
  }
}

TEST(ThreadGroups, ReportsLongChainAsDeadlockOnlyIfCyclic) {
  std::string text;
  for (int i = 0; i < 3000; ++i) text += format_blocked_thread("t", i, i + 1);
  EXPECT_EQ(analyze_dump(text).deadlocks_size(), 0);
  EXPECT_EQ(analyze_dump(text + format_blocked_thread("t", 3000, 0)).deadlocks(0).members_size(), 3001);
}

TEST(ThreadGroups, ParsesCorruptDumpsAndEscapesControlCharacters) {
  const std::string valid_dump =
      format_blocked_thread("a\"\n\"", 1, 2) + format_blocked_thread("", 2, 1) +
      "Found one Java-level deadlock:\n===\n\"a\":\n  waiting to\n  which is held by \"b\"\n";
  EXPECT_EQ(analyze_dump(valid_dump).groups(0).threads(0).name().size() +
                analyze_dump(valid_dump).groups(0).threads(1).name().size(),
            4);
  std::mt19937 random(1);
  for (int i = 0; i < 1000; ++i) {
    std::string text = valid_dump;
    text.erase(random() % text.size(), random() % 20);
    text[random() % text.size()] = "\"\n\033<"[random() % 4];
    EXPECT_EQ(format_thread_dump(analyze_dump(text), true, {}).find('\033'), std::string::npos);
  }
}

}  // namespace
}  // namespace jvmwatch
