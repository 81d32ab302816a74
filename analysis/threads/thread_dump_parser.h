#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "analysis/jvm/log_text.h"
#include "analysis/threads/json_dump_parser.h"
#include "analysis/threads/parsed_dump.h"
#include "analysis/threads/thread_builder.h"

namespace jvmwatch {

// The thread dumps of any number of logs.
struct DumpCollection {
  StackPool stacks;
  std::vector<ParsedDump> dumps;
  std::vector<std::string> errors;  // One for each dump that could not be read
};

// Finds the thread dumps among the lines of one log: those of jstack, Thread.print and SIGQUIT, and those of
// Thread.dump_to_file as text or JSON. Memory use does not depend on the other lines.
class ThreadDumpParser {
 public:
  struct Source {
    std::string path, container;
    bool has_other_output = true;
  };

  ThreadDumpParser(Source source, DumpCollection& collection) : source_(std::move(source)), collection_(collection) {}

  void add_line(std::string_view line, size_t line_number);
  // Call at the end of the log.
  void finish_dump();

 private:
  enum class Section { kNone, kThreads, kTrailer, kDeadlockReport };

  // The lines that precede a dump: its pid, its time and, for Thread.dump_to_file, its version.
  struct Preamble {
    size_t line_number = 0;  // Of the time; 0 if there is none
    int32_t pid = 0;
    std::string time, version;
    bool has_prefix = false;
    bool is_from_dump_to_file = false;
  };

  struct NumberLine {
    int32_t value = 0;
    bool has_colon = false;
  };

  void read_preamble_line(std::string_view text);
  void start_dump(bool is_from_dump_to_file);
  void set_dump_time(std::string_view time);
  void add_json_text(std::string_view text);
  bool read_thread_header(std::string_view line);
  void start_printed_thread(std::string_view name, std::string_view details);
  void start_file_thread(std::string_view id_and_name, std::string_view details);
  void read_thread_line(std::string_view text);
  void add_frame(std::string_view frame);
  void read_deadlock_line(std::string_view text);
  void finish_thread();

  const Source source_;
  DumpCollection& collection_;
  size_t line_number_ = 0;
  NumberLine previous_number_;
  Preamble preamble_;
  LinePrefix prefix_;

  Section section_ = Section::kNone;
  std::optional<ParsedDump> dump_;
  std::unique_ptr<JsonDumpParser> json_parser_;
  std::unordered_set<int32_t> os_ids_;  // Only in a dump without a title, where a repeated id starts the next one
  bool has_title_ = false;
  int32_t key_thread_rank_ = 0;
  std::string deadlock_waiter_;

  std::optional<ThreadBuilder> thread_;
  std::string unfinished_header_;  // A name is printed unescaped, including quotes and line breaks
  bool is_in_exception_trace_ = false;
};

// Parses the output of "Thread.print", with or without -l.
ParsedDump parse_thread_dump(std::string_view text);

}  // namespace jvmwatch
