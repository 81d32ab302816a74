#include "analysis/threads/thread_builder.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "analysis/jvm/java_names.h"
#include "analysis/jvm/log_text.h"
#include "base/text.h"

namespace jvmwatch {
namespace {

// The JVM prints 1,024 by default. This bounds a stack that a truncated dump leaves open in a long log.
constexpr size_t kMaxStackFrames = 16384;

std::optional<v1::Lock> parse_lock(std::string_view object) {
  std::string_view address = object.contains('<') ? extract_between(object, "<", ">") : object;
  std::string_view name = extract_between(object, "(a ", ")");
  if (const size_t separator = address.rfind('@'); separator != address.npos) {
    name = address.substr(0, separator);
    address.remove_prefix(separator + 1);
  } else if (!address.starts_with("0x")) {
    return std::nullopt;
  }
  v1::Lock lock;
  lock.set_address(to_valid_utf8(address));
  lock.set_class_name(name.starts_with('[') ? to_java_class_name(name) : to_valid_utf8(name));
  return lock;
}

// A thread parks on conditions, futures and queues too, but those have no owner to wait for.
bool is_acquiring_lock(const FrameList& frames, const v1::Lock& lock) {
  const auto is_park = [](const std::string& frame) { return contains_any(frame, ".park|.yield"); };
  const std::ranges::subrange callers(std::ranges::find_if_not(frames, is_park), frames.end());
  if (lock.class_name().ends_with("$ConditionObject") || callers.empty()) return false;
  if (!callers.front().starts_with("java.util.concurrent.locks.AbstractQueued")) return false;
  if (lock.class_name().starts_with("java.util.concurrent.locks.")) return true;
  const auto is_shared_acquire = [](const std::string& frame) { return frame.contains("cquireShared"); };
  return std::ranges::none_of(callers | std::views::take(4), is_shared_acquire);
}

}  // namespace

void ThreadBuilder::set_state(std::string_view name) {
  ThreadState_Parse("THREAD_STATE_" + std::string(name), &result_.state);
  result_.is_java = true;
}

void ThreadBuilder::add_frame(std::string_view frame) {
  // The slash in a hidden class's name precedes a number.
  const std::string_view method = frame.substr(0, frame.find('('));
  for (size_t index = method.size(); index > 0 && (index = method.rfind('/', index - 1)) != method.npos;) {
    if (method.substr(index + 1).find_first_of("0123456789") == 0) continue;
    frame.remove_prefix(index + 1);
    break;
  }
  if (frames_.size() < kMaxStackFrames) frames_.push_back(to_valid_utf8(frame));
  result_.is_java = true;
}

void ThreadBuilder::start_mounted_thread() { carrier_frames_ = std::exchange(frames_, {}); }

void ThreadBuilder::add_lock(LockUse use, std::string_view object) {
  std::optional<v1::Lock> lock = parse_lock(object);
  if (!lock) {
    if (use == LockUse::kWaiting || use == LockUse::kEntering) is_waiting_on_next_monitor_ = true;
    return;
  }
  if (use != LockUse::kHeldSynchronizer) lock->set_frame(std::max(0, static_cast<int>(frames_.size()) - 1));
  const bool is_in_wait =
      use == LockUse::kWaiting || (use == LockUse::kHeldMonitor && std::exchange(is_waiting_on_next_monitor_, false));
  // Object.wait() has released the monitor, although the frames that acquired it still show "locked".
  if (is_in_wait) result_.released_address = lock->address();
  if (use == LockUse::kEntering || (is_in_wait && result_.state == v1::THREAD_STATE_BLOCKED)) {
    *result_.thread.mutable_awaits() = *lock;
    result_.is_waiting_for_monitor = true;
  } else if (use == LockUse::kParking) {
    park_blocker_ = lock;
  } else if (use == LockUse::kHeldSynchronizer || lock->address() != result_.released_address) {
    *result_.thread.add_holds() = *lock;
  }
}

ParsedThread ThreadBuilder::build_thread(StackPool& stacks) {
  if (park_blocker_ && is_acquiring_lock(frames_, *park_blocker_)) *result_.thread.mutable_awaits() = *park_blocker_;
  // The JSON of JDK 21 does not mark virtual threads.
  if (carrier_frames_.empty() && !frames_.empty() && frames_.back().starts_with("java.lang.VirtualThread.run(")) {
    result_.thread.set_virtual_thread(true);
  }
  // The JVM prints the carrier's frames first, although the virtual thread's frames are on top of them.
  frames_.insert(frames_.end(), carrier_frames_.begin(), carrier_frames_.end());
  result_.is_virtual_thread_carrier = std::ranges::any_of(
      frames_, [](const std::string& frame) { return frame.starts_with("jdk.internal.vm.Continuation.run"); });
  result_.frames = stacks.intern_stack(std::move(frames_));
  return std::move(result_);
}

}  // namespace jvmwatch
