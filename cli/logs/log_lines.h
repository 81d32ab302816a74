#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>

namespace jvmwatch {

struct LogLine {
  std::string_view text;       // Without the line terminator
  size_t number = 0;           // From 1
  std::string_view container;  // Its name, if the prefix had one
  bool is_terminated = true;   // False for a last line that may be cut
};

// Splits a log into the lines that the application wrote. It decodes the CRI format and Docker's json-file format, and
// joins the lines that they split. It removes the prefixes of `docker compose logs`, `kubectl logs --prefix`,
// `--timestamps` and journalctl, and leading NUL bytes.
class LogLineSplitter {
 public:
  static constexpr size_t kMaxLineBytes = 1024 * 1024;
  using Visitor = std::function<void(const LogLine& line)>;

  struct LineLimit {
    size_t max_bytes = kMaxLineBytes;
    bool keeps_end = false;  // Passes on the end of a longer line, instead of throwing
    std::string input_name = "the log";
  };

  LogLineSplitter(Visitor visit_line, LineLimit limit) : visit_line_(std::move(visit_line)), limit_(std::move(limit)) {}

  void add_bytes(std::string_view bytes);
  // Passes on the unterminated lines.
  void finish();

 private:
  void append_bounded(std::string& line, std::string_view text) const;
  void check_length(size_t line_bytes) const;
  void add_line(std::string_view text, bool is_terminated);
  bool add_docker_line(std::string_view text);
  bool add_cri_line(std::string_view text);
  void complete_line(std::string& partial_line, bool is_terminated);

  const Visitor visit_line_;
  const LineLimit limit_;
  std::string unterminated_line_;
  std::array<std::string, 2> partial_lines_;  // Of stdout and stderr
  LogLine line_;
};

// Returns the index of the quote that closes the JSON string at `start_index`, or npos.
size_t find_json_string_end(std::string_view text, size_t start_index);

// Appends modified UTF-8, in which to_valid_utf8() joins surrogate pairs.
void append_utf16_unit(std::string& text, char16_t unit);

}  // namespace jvmwatch
