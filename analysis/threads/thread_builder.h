#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "analysis/threads/parsed_dump.h"

namespace jvmwatch {

// Collects the frames and locks of one thread, in the order of a text dump: each lock follows its frame.
class ThreadBuilder {
 public:
  enum class LockUse { kHeldMonitor, kHeldSynchronizer, kEntering, kWaiting, kParking };

  explicit ThreadBuilder(ParsedThread header) : result_(std::move(header)) {}

  bool has_state() const { return result_.state != v1::THREAD_STATE_UNKNOWN; }
  void set_state(std::string_view name);
  void set_lock_owner(int64_t java_id) { result_.lock_owner_id = java_id; }

  // Removes the class loader and module that Thread.dump_to_file prints before the class.
  void add_frame(std::string_view frame);
  // The frames so far are those of a carrier, and the next ones those of its virtual thread.
  void start_mounted_thread();

  // `object` is "<0xADDRESS> (a CLASS)", "<CLASS@HASH>" or "CLASS@HASH".
  void add_lock(LockUse use, std::string_view object);

  ParsedThread build_thread(StackPool& stacks);

 private:
  ParsedThread result_;
  FrameList frames_, carrier_frames_;
  std::optional<v1::Lock> park_blocker_;
  bool is_waiting_on_next_monitor_ = false;  // In compiled code, the JVM may not know the receiver of Object.wait()
};

}  // namespace jvmwatch
