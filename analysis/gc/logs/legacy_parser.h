#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/gc/logs/messages.h"
#include "analysis/gc/logs/span_writer.h"

namespace jvmwatch::gc_logs {

// Parses the GC logs of JDK 6 to 8. A pause is a tree of brackets that can span lines, with other threads' events and
// any other text inserted anywhere. So this scans for the tokens that it knows, and keeps a stack of open brackets.
class LegacyParser {
 public:
  explicit LegacyParser(SpanWriter& writer) : writer_(writer) {}

  // Most of a log of G1 is statistics on its workers. Returns whether `text` is such a line, and nothing else.
  bool can_skip_line(std::string_view text) const;
  void add_line(const SourceLine& line);
  void finish();

 private:
  enum class BracketKind : uint8_t { kPause, kShenandoahPause, kShenandoahPhase, kGeneration, kPhase };

  struct Bracket {
    BracketKind kind = BracketKind::kPhase;
    Generation generation = Generation::kNone;
    std::string name;
    LogRecord record;
    Duration start_time{};
    Duration nested_duration{};  // Of the young pause inside a CMS remark
    size_t line_number = 0;
    bool has_content = false;
  };

  // Each returns whether the line is of its kind.
  bool parse_header(std::string_view text);
  bool parse_plain_message(std::string_view text);
  void parse_flags(std::string_view text);

  // Each starts at `rest_`, and advances it.
  void open_bracket();
  void parse_flat_bracket();
  void open_pause(bool is_full);
  bool open_inner_bracket();
  void parse_qualifier();
  void parse_sizes();
  void close_bracket();

  void parse_concurrent_event(std::string_view text);
  void parse_g1_sizes(std::string_view text);
  void push_event(BracketKind kind, std::string_view name);
  void finish_pause(const Bracket& pause, Duration duration);
  void discard_open_event(bool is_terminated);
  Bracket* find_open_pause();
  void apply_stamp();

  SpanWriter& writer_;
  SourceLine line_;
  std::string_view rest_;  // The unparsed end of `line_`
  size_t bracket_index_ = 0;
  std::vector<Bracket> brackets_;
  std::string first_line_;  // Of the open event
  bool is_line_used_ = false;
  bool expects_header_ = false;
  bool is_stamped_at_end_ = false;  // Shenandoah's events, if they also have a start line
};

}  // namespace jvmwatch::gc_logs
