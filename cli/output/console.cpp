#include "cli/output/console.h"

#include <unistd.h>

#include <cstdio>
#include <mutex>
#include <stop_token>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "os/condition_variable.h"

namespace jvmwatch {
namespace {

constexpr const char* kClearLine = "\r\033[K";

bool is_terminal(int fd) {
  const char* terminal_type = std::getenv("TERM");
  return isatty(fd) == 1 && (terminal_type == nullptr || std::string_view(terminal_type) != "dumb");
}

// Unlike std::print, does not throw if stderr is closed.
template <typename... Args>
void write_stderr(std::format_string<Args...> format, Args&&... args) {
  std::fputs(std::format(format, std::forward<Args>(args)...).c_str(), stderr);
}

void run_spinner(const std::stop_token& stop_token, const std::string& activity) {
  const MonotonicTime start_time = MonotonicClock::now();
  std::mutex mutex;
  ConditionVariable stop_condition;
  const std::stop_callback on_stop(stop_token, [&] {
    const std::lock_guard lock(mutex);
    stop_condition.notify_all();
  });
  std::unique_lock lock(mutex);
  size_t frame_count = 0;
  while (!stop_condition.wait_until(lock, MonotonicClock::now() + 250ms, [&] { return stop_token.stop_requested(); })) {
    write_stderr("{}{} {} ({:.0f} s)", kClearLine, "|/-\\"[frame_count++ % 4], activity,
                 to_seconds(MonotonicClock::now() - start_time));
  }
  if (frame_count > 0) std::fputs(kClearLine, stderr);
}

}  // namespace

void write_stdout(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) throw_system_error("cannot write to stdout");
}

void flush_stdout() {
  if (std::fflush(stdout) != 0) throw_system_error("cannot write to stdout");
}

Style detect_stdout_style() {
  const char* no_color = std::getenv("NO_COLOR");
  return {is_terminal(STDOUT_FILENO) && (no_color == nullptr || *no_color == '\0')};
}

void print_diagnostic(std::string_view message) {
  write_stderr("{}jvmwatch: {}\n", is_terminal(STDERR_FILENO) ? kClearLine : "", escape_control_characters(message));
}

Spinner::Spinner(std::string_view activity) {
  // Fits in 80 columns: a wrapped line cannot be redrawn.
  constexpr size_t kMaxActivityBytes = 68;
  if (!is_terminal(STDERR_FILENO)) return;
  render_thread_ = std::jthread(run_spinner, truncate_utf8(escape_control_characters(activity), kMaxActivityBytes));
}

ProgressBar::ProgressBar(uint64_t total_bytes, bool prints_lines)
    : total_bytes_(std::max<uint64_t>(total_bytes, 1)),
      is_terminal_(is_terminal(STDERR_FILENO)),
      prints_lines_(prints_lines) {}

ProgressBar::~ProgressBar() {
  if (is_terminal_ && percent_ >= 0) std::fputs(kClearLine, stderr);
}

void ProgressBar::set_position(uint64_t bytes_read) {
  const int percent = std::min<uint64_t>(bytes_read * 100 / total_bytes_ + 1, 100);
  const int shown_percent = is_terminal_ ? percent : percent / 10 * 10;
  if (shown_percent <= percent_) return;
  percent_ = shown_percent;
  if (is_terminal_) {
    write_stderr("\r[{:40}] {:3}% reading", std::string(percent * 40 / 100, '#'), percent);
  } else if (prints_lines_) {
    print_diagnostic(std::format("reading: {}%", shown_percent));
  }
}

void ProgressBar::set_phase(std::string_view phase) {
  percent_ = 100;
  if (is_terminal_) {
    write_stderr("{}{}", kClearLine, phase);
  } else if (prints_lines_) {
    print_diagnostic(phase);
  }
}

}  // namespace jvmwatch
