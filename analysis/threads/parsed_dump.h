#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/time.h"
#include "jvmwatch/v1/threads.pb.h"

namespace jvmwatch {

using FrameList = std::vector<std::string>;  // Innermost first

// Stores each distinct stack once, so that equal stacks have equal pointers.
class StackPool {
 public:
  std::shared_ptr<const FrameList> intern_stack(FrameList frames) {
    return *stacks_.insert(std::make_shared<const FrameList>(std::move(frames))).first;
  }

 private:
  struct CompareFrames {
    bool operator()(const auto& a, const auto& b) const { return *a < *b; }
  };
  std::set<std::shared_ptr<const FrameList>, CompareFrames> stacks_;
};

struct ParsedThread {
  v1::DumpedThread thread;
  v1::ThreadState state = v1::THREAD_STATE_UNKNOWN;
  std::shared_ptr<const FrameList> frames;  // From a StackPool. May be null unless `is_java`
  int64_t lock_owner_id = 0;                // The Java id of the owner of `thread.awaits`, if the dump names it
  std::string released_address;             // Of the monitor that it waits on in Object.wait()
  bool is_java = false;
  bool is_waiting_for_monitor = false;  // As opposed to a java.util.concurrent lock
  bool is_virtual_thread_carrier = false;
};

struct ParsedDump {
  std::vector<ParsedThread> threads;
  // Thread names from the JVM's deadlock report, which includes lock owners that no stack shows.
  std::multimap<std::string, std::string> owner_by_waiter;

  v1::DumpSource source;
  std::optional<UnixTime> time;    // Comparable only within a process, because the time zone may be unknown
  std::optional<Duration> uptime;  // The age of the thread in `process_key`
  int32_t pid = 0;
  std::string process_key;  // Equal in all dumps of a process that have the same format
  std::string container;    // Empty if unknown

  bool is_from_dump_to_file = false;  // As opposed to Thread.print, jstack or SIGQUIT
  bool is_truncated = false;          // Java threads may be missing
  int damaged_thread_count = 0;       // Omitted, because other output broke up their first line
};

}  // namespace jvmwatch
