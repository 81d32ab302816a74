#pragma once

#include <string>
#include <string_view>
#include <thread>

#include "exporters/text/style.h"

namespace jvmwatch {

// Both throw on a write error, so that a full disk gives a nonzero exit status.
void write_stdout(std::string_view text);
void flush_stdout();

// Enables color if stdout is a terminal and NO_COLOR is unset or empty.
Style detect_stdout_style();

// Writes one line to stderr, with the "jvmwatch: " prefix. Ignores write errors.
void print_diagnostic(std::string_view message);

// Shows `activity` and the elapsed time on stderr until destroyed. Starts after 250 ms, and only on a terminal.
class Spinner {
 public:
  explicit Spinner(std::string_view activity);

 private:
  std::jthread render_thread_;
};

// Shows the progress of reading a file on stderr, and then the phases of its analysis. If stderr is not a terminal, it
// prints a line for each tenth and each phase, but only with `prints_lines`.
class ProgressBar {
 public:
  explicit ProgressBar(uint64_t total_bytes, bool prints_lines = false);
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar();

  void set_position(uint64_t bytes_read);
  void set_phase(std::string_view phase);

 private:
  const uint64_t total_bytes_;
  const bool is_terminal_;
  const bool prints_lines_;
  int percent_ = -1;
};

}  // namespace jvmwatch
