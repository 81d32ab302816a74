#include "agent/runtime/logger.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <deque>
#include <format>
#include <utility>

#include "agent/runtime/native_thread.h"
#include "base/json_text.h"
#include "base/text.h"
#include "base/units.h"
#include "os/condition_variable.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxQueuedLogBytes = 256 * kKiB;

constexpr size_t kMaxJsonMessageBytes = 2 * kKiB;  // Fits a container's log line even if every byte is escaped

std::atomic<bool> is_json_logging = false;

// Discards `text` on an error.
void write_to_stderr(std::string_view text) {
  // An inherited or redirected stderr is never close-on-exec. Such a descriptor 2 is a file of the JVM's own.
  if (fcntl(STDERR_FILENO, F_GETFD) != 0) return;
  while (!text.empty()) {
    const ssize_t count = write(STDERR_FILENO, text.data(), text.size());
    if (count >= 0) {
      text.remove_prefix(count);
    } else if (errno == EAGAIN) {
      pollfd request{.fd = STDERR_FILENO, .events = POLLOUT};
      poll(&request, 1, -1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

// Its mutex is a leaf lock, and is not held during a write.
class LogQueue {
 public:
  void start_thread() {
    const std::lock_guard lock(mutex_);
    if (writer_pid_ != 0) return;
    start_native_thread(Feature::kLog, [this] { run_writer(); });
    writer_pid_ = getpid();
  }

  void push(std::string text) {
    const std::lock_guard lock(mutex_);
    if (queued_bytes_ > 0 && queued_bytes_ + text.size() > kMaxQueuedLogBytes) {
      ++dropped_count_;
      return;
    }
    texts_.push_back(std::move(text));
    queued_bytes_ += texts_.back().size();
    changed_.notify_all();
  }

  bool flush(MonotonicTime deadline) {
    if (writer_pid_ != getpid()) return false;  // Checked without the mutex, which a forked child may inherit locked
    std::unique_lock lock(mutex_);
    return changed_.wait_until(lock, deadline, [&] { return texts_.empty() && dropped_count_ == 0; });
  }

 private:
  // Allocates nothing, so std::bad_alloc cannot end the thread.
  void run_writer() {
    std::unique_lock lock(mutex_);
    while (true) {
      if (!texts_.empty()) {
        write_unlocked(lock, texts_.front());  // push_back does not invalidate references into a deque
        queued_bytes_ -= texts_.front().size();
        texts_.pop_front();
      } else if (const int64_t count = dropped_count_; count > 0) {
        char line[128];
        const auto [prefix, suffix] = is_json_logging
                                          ? std::pair(R"({"level":"warn","logger":"jvmwatch","message":")", "\"}")
                                          : std::pair("jvmwatch: ", "");
        write_unlocked(
            lock, {line, std::format_to(line, "{}dropped {} messages: stderr was blocked{}\n", prefix, count, suffix)});
        dropped_count_ -= count;
      } else {
        changed_.notify_all();
        changed_.wait_until(lock, MonotonicClock::now() + 24h, [&] { return !texts_.empty(); });
      }
    }
  }

  static void write_unlocked(std::unique_lock<std::mutex>& lock, std::string_view text) {
    lock.unlock();
    write_to_stderr(text);
    lock.lock();
  }

  std::mutex mutex_;
  ConditionVariable changed_;
  std::deque<std::string> texts_;  // Includes the text that is being written
  size_t queued_bytes_ = 0;
  int64_t dropped_count_ = 0;
  std::atomic<pid_t> writer_pid_ = 0;
};

LogQueue& get_log_queue() {
  static auto* const queue = new LogQueue;  // Never destroyed: other threads still run during exit()
  return *queue;
}

}  // namespace

void start_log_thread() noexcept try { get_log_queue().start_thread(); } catch (const std::exception&) {
  return;  // The next message retries
}

void set_json_logging(bool is_enabled) noexcept { is_json_logging = is_enabled; }

void log_message(std::string_view message, LogLevel level) noexcept try {
  if (!is_json_logging) return log_text(std::format("jvmwatch: {}\n", escape_control_characters(message)));
  log_text(std::format("{{{}}}\n", format_log_members(UnixClock::now(), level == LogLevel::kInfo ? "info" : "warn",
                                                      truncate_utf8(to_valid_utf8(message), kMaxJsonMessageBytes))));
} catch (const std::exception&) {
  return;  // Ignores std::bad_alloc: logging must not abort the JVM
}

void log_text(std::string text) noexcept try {
  get_log_queue().push(std::move(text));
  start_log_thread();
} catch (const std::exception&) {
  return;  // As in log_message()
}

bool flush_log(MonotonicTime deadline) { return get_log_queue().flush(deadline); }

}  // namespace jvmwatch
