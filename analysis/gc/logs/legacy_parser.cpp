#include "analysis/gc/logs/legacy_parser.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace jvmwatch::gc_logs {
namespace {

constexpr size_t kMaxBracketDepth = 8;

// The timed parts of a pause, which other brackets or line breaks can interrupt.
constexpr auto kInnerPhases = std::to_array<std::string_view>(
    {"Rescan", "grey object rescan", "root rescan", "weak refs processing", "class unloading", "scrub ", "GC ref-proc",
     "Finalize Marking", "Unloading", "SoftReference", "WeakReference", "FinalReference", "PhantomReference",
     "JNI Weak Reference", "Class Histogram", "Heap Dump", "Phase "});
// The lines that follow a pause of G1, other than those with a time for each worker.
constexpr auto kG1Phases = std::to_array<std::string_view>(
    {"Parallel Time:", "Code Root Fixup:", "Code Root Purge:", "Code Root Migration:", "Clear CT:",
     "String Dedup Fixup:", "Expand Heap:", "Root Region Scan Waiting:", "Evacuation Failure:", "Ref Proc:", "Other:"});

// Parses "[date: ][uptime: ][#id: ]" at the end of `text`. Stamps that two threads wrote into each other are unknown.
Timestamp parse_trailing_stamp(std::string_view text) {
  constexpr size_t kDateBytes = 28, kFractionBytes = 4;
  const auto count_trailing_digits = [](std::string_view digits) {
    return static_cast<size_t>(std::find_if_not(digits.rbegin(), digits.rend(), is_digit) - digits.rbegin());
  };
  Timestamp timestamp;
  if (!consume_suffix(text, ": ")) return timestamp;
  if (std::string_view rest = text.substr(0, text.size() - count_trailing_digits(text)); consume_suffix(rest, ": #"))
    text = rest;
  if (text.size() > kFractionBytes && count_trailing_digits(text) == kFractionBytes - 1) {
    const size_t point_index = text.size() - kFractionBytes;
    const size_t start = point_index - count_trailing_digits(text.substr(0, point_index));
    std::string_view number = text.substr(start);
    text = text.substr(0, start);
    if (!text.empty() && std::string_view(".,+-").contains(text.back())) return timestamp;
    if (const auto uptime = consume_seconds(number, kMaxUptime); number.empty()) timestamp.uptime = uptime;
    if (!consume_suffix(text, ": ")) return timestamp;
  }
  if (text.size() >= kDateBytes) timestamp.wall_time = parse_date(text.substr(text.size() - kDateBytes));
  return timestamp;
}

// A stamp can follow a name without a space.
std::string_view get_leading_name(std::string_view text, std::string_view terminators) {
  const auto is_end = [&](char c) { return is_digit(c) || ((c < 'a' || c > 'z') && terminators.contains(c)); };
  return trim_spaces({text.begin(), std::ranges::find_if(text, is_end)});
}

// Whether a line that had no known event looks like the whole or the end of one.
bool has_timed_event(std::string_view text) {
  static constexpr auto kIgnoredEvents = std::to_array<std::string_view>({"Reference", "Heap Dump", "Class Histogram"});
  return text.contains(" secs]") && (starts_with_digit(text) || text.starts_with(',') || text.contains("->")) &&
         std::ranges::none_of(kIgnoredEvents, [&](std::string_view name) { return text.contains(name); });
}

}  // namespace

bool LegacyParser::can_skip_line(std::string_view text) const {
  if (!consume_prefix(text, "      ") || !brackets_.empty()) return false;
  consume_prefix(text, "   ");
  if (!consume_prefix(text, "[") || text.size() < 2 || text.back() != ']' || text.contains('[')) return false;
  return is_digit(text[text.size() - 2]) || (text.ends_with(" ms]") && !starts_with_any(text, kG1Phases));
}

void LegacyParser::add_line(const SourceLine& line) {
  line_ = line;
  rest_ = line.text;
  is_line_used_ = false;
  const std::string_view text = trim_spaces(line.text);
  if (parse_header(text) || parse_plain_message(text)) return;
  while (!rest_.empty()) {
    if (brackets_.empty()) rest_.remove_prefix(std::min(rest_.find('['), rest_.size()));
    if (rest_.empty()) break;
    const char c = rest_[0];
    if (c == '[') {
      open_bracket();
    } else if (c == ']') {
      close_bracket();
    } else if (c == '(') {
      parse_qualifier();
    } else if (is_digit(c)) {
      parse_sizes();
    } else {
      rest_.remove_prefix(1);
    }
  }
  if (!brackets_.empty() && brackets_.front().line_number == line.number) first_line_ = line.text.substr(0, 400);
  if (!is_line_used_ && brackets_.empty() && has_timed_event(text)) writer_.reject_line(line);
}

void LegacyParser::finish() { discard_open_event(false); }

void LegacyParser::discard_open_event(bool is_terminated) {
  if (brackets_.empty()) return;
  const size_t number = brackets_.front().line_number;
  writer_.reject_line({.text = is_terminated && number == line_.number ? line_.text : first_line_,
                       .number = number,
                       .is_terminated = is_terminated});
  brackets_.clear();
}

bool LegacyParser::parse_header(std::string_view text) {
  constexpr size_t kDateBytes = 19;
  if (text.size() > kDateBytes && text.substr(kDateBytes).starts_with(" GC log file ")) {
    discard_open_event(true);
    if (text.contains(" created ")) {
      writer_.end_span();
      writer_.get_span().creation_time = parse_date(text);
      expects_header_ = true;
    } else {
      writer_.get_span().saving_time = parse_date(text);
    }
  } else if ((has_prefix(text, "Java HotSpot") || has_prefix(text, "OpenJDK ")) && text.contains(" JRE (")) {
    discard_open_event(true);
    // Each rotated file repeats the header.
    if (!std::exchange(expects_header_, false)) writer_.start_jvm();
    const std::string_view version = find_text_after(text, " JRE (").substr(0, 80);
    if (has_prefix(version, "1."))
      writer_.get_span().run.set_runtime_version(to_valid_utf8(version.substr(0, version.find(')'))));
  } else if (has_prefix(text, "CommandLine flags: ")) {
    parse_flags(text);
  } else {
    return false;
  }
  return true;
}

void LegacyParser::parse_flags(std::string_view text) {
  static constexpr auto kFlags = std::to_array<std::pair<std::string_view, v1::Collector>>({
      {"+UseSerialGC", v1::COLLECTOR_SERIAL},
      {"+UseParallelGC", v1::COLLECTOR_PARALLEL},
      {"+UseParallelOldGC", v1::COLLECTOR_PARALLEL},
      {"+UseConcMarkSweepGC", v1::COLLECTOR_CMS},
      {"+UseG1GC", v1::COLLECTOR_G1},
      {"+UseShenandoahGC", v1::COLLECTOR_SHENANDOAH},
  });
  v1::Run& run = writer_.get_span().run;
  for (const auto& [flag, collector] : kFlags) {
    if (text.contains(flag)) run.set_collector(collector);
  }
  std::string_view size = find_text_after(text, "-XX:MaxHeapSize=");
  run.set_max_heap_bytes(consume_integer(size).value_or(0));
}

bool LegacyParser::parse_plain_message(std::string_view text) {
  if (text.ends_with(" seconds") && !text.contains('[')) {
    const size_t index = text.find("Total time for which");
    if (index == text.npos) return false;
    if (brackets_.empty()) writer_.set_time(parse_trailing_stamp(text.substr(0, index)), false);
    return parse_safepoint_message(writer_, text.substr(index));
  }
  // The rest of the pause can follow on the same line.
  if (!brackets_.empty()) parse_tenuring_message(writer_, text);
  return writer_.get_collector() == v1::COLLECTOR_SHENANDOAH && parse_shenandoah_trigger(writer_, text);
}

void LegacyParser::apply_stamp() {
  writer_.set_time(parse_trailing_stamp(line_.text.substr(0, bracket_index_)), false);
}

LegacyParser::Bracket* LegacyParser::find_open_pause() {
  const auto found = std::find_if(brackets_.rbegin(), brackets_.rend(),
                                  [](const Bracket& bracket) { return bracket.kind == BracketKind::kPause; });
  return found == brackets_.rend() ? nullptr : &*found;
}

void LegacyParser::open_bracket() {
  static constexpr auto kOtherGcNames = std::to_array<std::string_view>({"GC Worker", "GC ref-proc", "GC concurrent"});
  bracket_index_ = line_.text.size() - rest_.size();
  rest_.remove_prefix(1);
  // A bracket without figures is the application's, such as a thread's name, unless it is a start line of Shenandoah.
  const auto end = std::ranges::find_if(rest_, [](char c) { return is_digit(c) || c == '[' || c == ']'; });
  if (end != rest_.end() && *end == ']') {
    is_stamped_at_end_ = is_stamped_at_end_ || std::string_view(rest_.begin(), end).ends_with(", start");
    return parse_flat_bracket();
  }
  if (consume_prefix(rest_, "Full GC")) return open_pause(true);
  if (has_prefix(rest_, "GC") && !starts_with_any(rest_, kOtherGcNames) &&
      (!has_prefix(rest_, "GC-") || has_prefix(rest_, "GC--"))) {
    rest_.remove_prefix(2);
    return open_pause(false);
  }
  // Without details, JDK 6 names the young collector instead.
  if (brackets_.empty() && (has_prefix(rest_, "ParNew ") || has_prefix(rest_, "DefNew ")) &&
      starts_with_digit(rest_.substr(7))) {
    identify_generation(writer_, rest_.substr(0, 6));
    return open_pause(false);
  }
  if (has_prefix(rest_, "Pause ") || has_prefix(rest_, "Concurrent ")) {
    const std::string_view name = get_leading_name(rest_, ",[]");
    rest_.remove_prefix(name.size());
    discard_open_event(true);
    return push_event(has_prefix(name, "Pause") ? BracketKind::kShenandoahPause : BracketKind::kShenandoahPhase, name);
  }
  if (brackets_.empty() || !open_inner_bracket()) parse_flat_bracket();
}

// Parses or skips a bracket that closes on its line and has no bracket inside.
void LegacyParser::parse_flat_bracket() {
  const auto end = std::ranges::find_if(rest_, [](char c) { return c == '[' || c == ']'; });
  if (end == rest_.end() || *end == '[') return;
  std::string_view text(rest_.begin(), end);
  rest_.remove_prefix(text.size() + 1);
  if (has_prefix(text, "Times: ")) {
    const auto times = parse_cpu_times(text);
    if (times && brackets_.empty()) writer_.add_cpu_times(*times);
  } else if (consume_prefix(text, "GC concurrent-") || consume_prefix(text, "CMS-concurrent-") ||
             consume_prefix(text, "ASCMS-concurrent-")) {
    parse_concurrent_event(text);
  } else if (Bracket* pause = find_open_pause(); pause != nullptr) {
    if (has_prefix(text, "YG occupancy") || text.contains("CMS-remark")) pause->name = "Remark";
    if (text.contains("CMS-initial-mark")) pause->name = "Initial Mark";
  } else if (has_prefix(text, "Eden: ") || (text.ends_with(')') && text.contains("->"))) {
    parse_g1_sizes(text);
  } else if (starts_with_any(text, kG1Phases) && writer_.find_last_pause() != nullptr) {
    std::string_view value = find_text_after(text, ":");
    if (const auto duration = consume_duration(value)) writer_.add_phase(text.substr(0, text.find(':')), *duration);
  }
}

// "mark-end, 0.01 secs" for G1, and "mark: 0.01/0.02 secs" for CMS, whose second figure is the elapsed time.
void LegacyParser::parse_concurrent_event(std::string_view text) {
  const bool is_cms = line_.text[bracket_index_ + 1] != 'G';
  is_line_used_ = true;
  if (brackets_.empty()) apply_stamp();
  writer_.get_span().run.set_collector(is_cms ? v1::COLLECTOR_CMS : v1::COLLECTOR_G1);
  std::string_view name = text.substr(0, text.find_first_of(",:"));
  const auto duration = consume_trailing_duration(text);
  if (!duration) return;
  consume_suffix(name, "-end");
  if (is_cms) writer_.skip_cpu_times();
  writer_.add_phase("Concurrent " + std::string(name), *duration);
  if (name == (is_cms ? "sweep" : "mark")) writer_.add_cycle_record({.type = RecordType::kCycleEnd});
}

// "Eden: 7M(7M)->0B(4M) Survivors: 0B->1M Heap: 7M(32M)->6M(32M)", or on JDK 6 only the heap's sizes.
void LegacyParser::parse_g1_sizes(std::string_view text) {
  LogRecord* pause = writer_.find_last_pause();
  if (pause == nullptr || writer_.get_collector() == v1::COLLECTOR_CMS) return;
  const auto parse_field = [&](std::string_view label) {
    std::string_view value = find_text_after(text, label);
    return consume_size_change(value).value_or(SizeChange());
  };
  if (!has_prefix(text, "Eden: ")) {
    if (pause->heap.before == kUnknown) pause->heap = parse_field("");
    return;
  }
  const SizeChange eden = parse_field("Eden:"), survivors = parse_field("Survivors:"), heap = parse_field("Heap:");
  if (eden.before == kUnknown || survivors.before == kUnknown || heap.before == kUnknown)
    return writer_.reject_line(line_);
  writer_.get_span().run.set_collector(v1::COLLECTOR_G1);
  pause->heap = heap;
  pause->young = {.before = eden.before + survivors.before, .after = eden.after + survivors.after};
}

void LegacyParser::push_event(BracketKind kind, std::string_view name) {
  apply_stamp();
  brackets_.push_back(
      {.kind = kind, .name = std::string(name), .start_time = writer_.get_time(), .line_number = line_.number});
}

void LegacyParser::open_pause(bool is_full) {
  // With -XX:+CMSScavengeBeforeRemark, a remark starts with a young pause.
  const bool is_nested = !is_full && brackets_.size() == 1 && brackets_[0].kind == BracketKind::kPause &&
                         brackets_[0].record.kind != v1::PAUSE_KIND_FULL && !brackets_[0].has_content &&
                         (brackets_[0].name == "Remark" || brackets_[0].line_number == line_.number);
  if (!is_nested) discard_open_event(true);
  push_event(BracketKind::kPause, "");
  Bracket& pause = brackets_.back();
  pause.record.kind = is_full ? v1::PAUSE_KIND_FULL : v1::PAUSE_KIND_YOUNG;
  consume_prefix(rest_, "--");
  if (consume_prefix(rest_, " remark")) pause.name = "Remark";
  if (consume_prefix(rest_, " cleanup")) pause.name = "Cleanup";
  if (consume_prefix(rest_, " pause") || !pause.name.empty()) writer_.get_span().run.set_collector(v1::COLLECTOR_G1);
  consume_prefix(rest_, " ");
  std::string_view text = rest_;
  const std::string_view cause = consume_parentheses(text).value_or("");
  if (cause.empty() || cause[0] < 'A' || cause[0] > 'Z') return;
  rest_ = text;
  pause.record.cause_id = writer_.intern_cause(cause == "System" ? "System.gc()" : cause);
  if (cause == "Ergonomics") writer_.get_span().run.set_collector(v1::COLLECTOR_PARALLEL);
  if (cause == "CMS Final Remark" && !is_nested) pause.name = "Remark";
  if (cause == "CMS Initial Mark") pause.name = "Initial Mark";
}

bool LegacyParser::open_inner_bracket() {
  if (brackets_.size() == kMaxBracketDepth) return false;
  std::string_view name = get_leading_name(rest_, ":([]");
  // Warnings and other messages follow these names without a separator.
  if (has_prefix(name, "CMS") && !has_prefix(name, "CMS-") && !has_prefix(name, "CMS Perm")) name = "CMS";
  if (has_prefix(name, "ParNew")) name = "ParNew";
  const Generation generation = identify_generation(writer_, name);
  if (generation != Generation::kNone) {
    brackets_.back().has_content = true;
    brackets_.push_back({.kind = BracketKind::kGeneration, .generation = generation});
  } else if (starts_with_any(rest_, kInnerPhases) && !has_prefix(rest_, "Unloading class ")) {
    name = has_prefix(rest_, "Phase ") ? rest_.substr(0, rest_.find_first_of(",[]")) : get_leading_name(rest_, ",:([]");
    brackets_.push_back({.kind = BracketKind::kPhase, .name = std::string(name)});
  } else {
    return false;
  }
  rest_.remove_prefix(name.size());
  return true;
}

void LegacyParser::parse_qualifier() {
  std::string_view text = rest_;
  const std::string_view qualifier = consume_parentheses(text).value_or("");
  rest_.remove_prefix(1);
  Bracket* pause = find_open_pause();
  if (pause == nullptr) return;
  if (qualifier == "mixed" || qualifier == "partial") pause->record.kind = v1::PAUSE_KIND_MIXED;
  if (has_prefix(qualifier, "to-space ")) pause->record.has_evacuation_failure = true;
  if (has_prefix(qualifier, "concurrent mode ")) pause->record.kind = v1::PAUSE_KIND_FULL;
}

void LegacyParser::parse_sizes() {
  const auto change = consume_size_change(rest_);
  if (!change) {
    while (starts_with_digit(rest_)) rest_.remove_prefix(1);
    return;
  }
  Bracket& bracket = brackets_.back();
  if (bracket.kind == BracketKind::kPhase || change->capacity == kUnknown) return;
  if (bracket.kind != BracketKind::kGeneration) {
    bracket.record.heap = *change;
    bracket.has_content = true;
  } else if (Bracket* pause = find_open_pause(); pause != nullptr) {
    const bool is_old = bracket.generation == Generation::kOld;
    (is_old ? pause->record.old : pause->record.young) =
        GenerationChange{.before = change->before, .after = change->after};
    if (is_old) pause->record.kind = v1::PAUSE_KIND_FULL;
  }
}

void LegacyParser::close_bracket() {
  std::string_view text = line_.text.substr(0, line_.text.size() - rest_.size());
  rest_.remove_prefix(1);
  const auto duration = consume_trailing_duration(text);
  const BracketKind kind = brackets_.back().kind;
  if (!duration && kind != BracketKind::kGeneration && kind != BracketKind::kPhase) return;
  Bracket bracket = std::move(brackets_.back());
  brackets_.pop_back();
  is_line_used_ = true;
  if (!duration || kind == BracketKind::kGeneration) return;
  if (kind == BracketKind::kPhase) return writer_.add_phase(bracket.name, *duration);
  if (kind == BracketKind::kPause) return finish_pause(bracket, *duration);

  writer_.get_span().run.set_collector(v1::COLLECTOR_SHENANDOAH);
  bracket.record.duration = *duration;
  bracket.record.end_time = bracket.start_time + (is_stamped_at_end_ ? 0ns : *duration);
  std::string_view name = bracket.name;
  if (kind == BracketKind::kShenandoahPhase) {
    add_named_phase(writer_, "", trim_spaces(name.substr(0, name.find('('))), bracket.record);
  } else if (!consume_prefix(name, "Pause ") || !add_named_pause(writer_, name, bracket.record)) {
    writer_.reject_line(line_);
  }
}

void LegacyParser::finish_pause(const Bracket& pause, Duration duration) {
  if (!brackets_.empty()) brackets_.back().nested_duration += duration;
  LogRecord record = pause.record;
  record.end_time = pause.start_time + duration;
  record.duration = std::max(0ns, duration - pause.nested_duration);
  // Only the pauses of a CMS cycle have one heap size. Without details, nothing else identifies them.
  const bool has_one_size = record.heap.before == kUnknown && record.heap.after != kUnknown;
  if (has_one_size) {
    writer_.get_span().run.set_collector(v1::COLLECTOR_CMS);
    record.heap.before = record.heap.after;
  }
  if (!pause.name.empty()) {
    add_named_pause(writer_, pause.name, record);
    return;
  }
  if (has_one_size) record.kind = v1::PAUSE_KIND_CONCURRENT_PHASE;
  writer_.add_pause(record);
}

}  // namespace jvmwatch::gc_logs
