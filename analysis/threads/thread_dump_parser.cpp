#include "analysis/threads/thread_dump_parser.h"

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <array>
#include <climits>
#include <format>
#include <utility>
#include <variant>

#include "base/text.h"
#include "base/time_range.h"

namespace jvmwatch {
namespace {

constexpr std::string_view kDumpTitle = "Full thread dump";
constexpr std::string_view kJsonDumpKey = "\"threadDump\"";
constexpr std::string_view kNoBreakSpace = "\u00A0";
constexpr std::string_view kDigitCharacters = "0123456789";
constexpr size_t kMaxThreadNameBytes = 4096;
// The most lines of other output between a dump's time and its title or first thread.
constexpr size_t kMaxPreambleLines = 32;

// "2027-01-07 18:44:42", or with a T.
constexpr size_t kDateTimeBytes = 19;
bool starts_with_date_time(std::string_view text) {
  return text.size() >= kDateTimeBytes && text[16] == ':' && text[13] == ':' && text[7] == '-' && text[4] == '-';
}

// "25.0.3+9-LTS"
bool is_runtime_version(std::string_view text) {
  return text.find_first_of(kDigitCharacters) == 0 && contains_any(text, ".|+") && !contains_any(text, " |:");
}

// `#12 "`
bool starts_with_thread_id(std::string_view text) {
  if (!text.starts_with('#')) return false;
  const size_t end = text.find_first_not_of(kDigitCharacters, 1);
  return end != text.npos && end > 1 && text.substr(end).starts_with(" \"");
}

// What follows the name in Thread.dump_to_file: an optional " virtual" and, since JDK 25, the state and the time.
bool is_file_thread_details(std::string_view details, bool needs_state) {
  if (details.starts_with(" virtual")) details.remove_prefix(sizeof "virtual");
  return (details.empty() && !needs_state) ||
         (details.starts_with(' ') && starts_with_date_time(details.substr(details.rfind(' ') + 1)));
}

// The first line of what Throwable.printStackTrace() writes.
bool is_exception_header(std::string_view text) {
  if (text.starts_with("Exception in thread ") || text.starts_with("Caused by: ")) return true;
  const std::string_view name = text.substr(0, text.find(':'));
  return name.contains('.') && !name.contains(' ') &&
         (name.ends_with("Exception") || name.ends_with("Error") || name.ends_with("Throwable"));
}

std::optional<Duration> parse_duration_field(std::string_view details, std::string_view key, Seconds unit) {
  constexpr Seconds kMaxValue = std::chrono::years(100);
  const std::optional<double> number = parse_decimal(extract_between(details, key, " "));
  if (!number || *number * unit > kMaxValue) return std::nullopt;
  return std::chrono::round<Duration>(*number * unit);
}

void read_lock_line(std::string_view text, ThreadBuilder& thread) {
  using enum ThreadBuilder::LockUse;
  static constexpr std::array<std::pair<std::string_view, ThreadBuilder::LockUse>, 6> kLockLines{
      {{"- locked", kHeldMonitor},
       {"- <", kHeldSynchronizer},
       {"- waiting to lock", kEntering},
       {"- waiting on", kWaiting},
       {"- waiting to re-lock", kWaiting},
       {"- parking to wait for", kParking}}};
  if (!text.contains('>')) return;
  for (const auto& [start, use] : kLockLines) {
    if (text.starts_with(start)) thread.add_lock(use, text);
  }
  if (const uint64_t owner_id = parse_leading_number(extract_between(text, ">, owner #", " ")); owner_id != 0) {
    thread.set_lock_owner(static_cast<int64_t>(owner_id));
  }
}

}  // namespace

void ThreadDumpParser::add_line(std::string_view line, size_t line_number) {
  line_number_ = line_number;
  std::string copy;
  if (source_.has_other_output && line.contains(kNoBreakSpace)) {  // As in a dump that was copied from a web page
    copy = line;
    boost::algorithm::replace_all(copy, kNoBreakSpace, " ");
    line = copy;
  }
  std::string_view text = trim_whitespace(prefix_.remove_from(line));
  const bool has_quote = text.contains('"');
  if (has_quote && text.contains(kJsonDumpKey) && source_.has_other_output) {
    const std::string_view rest = trim_whitespace(text.substr(text.find(kJsonDumpKey) + kJsonDumpKey.size()));
    if (rest.starts_with(':') && trim_whitespace(rest.substr(1)).starts_with('{')) {
      start_dump(true);
      json_parser_ = std::make_unique<JsonDumpParser>();
      text = rest.substr(1);
    }
  }
  if (json_parser_) add_json_text(text);
  if (json_parser_) return;
  if ((has_quote || !unfinished_header_.empty()) && read_thread_header(prefix_.remove_from(line))) return;

  if (const size_t index = line.find(kDumpTitle); index != line.npos && line.substr(index).contains(" VM")) {
    prefix_ = LinePrefix(line.substr(0, index));
    start_dump(false);
    has_title_ = true;
    return;
  }
  read_preamble_line(text);
  if (section_ == Section::kNone) return;
  if (text.starts_with("Found one Java-level deadlock") || text.starts_with("JNI global ref")) {
    finish_thread();
    dump_->is_truncated = dump_->is_truncated && !has_title_;
    section_ = text.starts_with("Found") ? Section::kDeadlockReport : Section::kTrailer;
  } else if (section_ == Section::kDeadlockReport) {
    read_deadlock_line(text);
  } else if (thread_) {
    read_thread_line(text);
  }
}

void ThreadDumpParser::read_preamble_line(std::string_view text) {
  if (text.empty()) return;
  const bool is_recent = preamble_.line_number != 0 && line_number_ - preamble_.line_number < kMaxPreambleLines;
  const NumberLine previous = std::exchange(previous_number_, {});
  if (starts_with_date_time(text) && (text.size() == kDateTimeBytes || (text.ends_with('Z') && !text.contains(' ')))) {
    // jcmd prints "PID:" before a local time, and Thread.dump_to_file "PID" before a UTC time.
    const bool is_utc = text.ends_with('Z');
    const int32_t pid = previous.has_colon != is_utc ? previous.value : 0;
    if (is_utc && pid == 0) return;
    preamble_ = {.line_number = line_number_, .pid = pid, .time = std::string(text), .is_from_dump_to_file = is_utc};
  } else if (text.size() < sizeof "2147483647" && text[0] != ':' &&
             text.find_first_not_of(kDigitCharacters) >= text.size() - (text.ends_with(':') ? 1 : 0)) {
    previous_number_ = {static_cast<int32_t>(parse_leading_number(text) & INT32_MAX), text.ends_with(':')};
  } else if (previous.value != 0 && !previous.has_colon && is_runtime_version(text)) {
    // A UTC time with a trailing space has been removed like the prefix of a container log.
    preamble_ = {
        .line_number = line_number_, .pid = previous.value, .version = std::string(text), .is_from_dump_to_file = true};
  } else if (is_recent && !preamble_.has_prefix) {
    if (preamble_.version.empty() && is_runtime_version(text)) preamble_.version = text;
  } else if (const std::string_view end = text.substr(text.size() - std::min(text.size(), kDateTimeBytes));
             starts_with_date_time(end)) {
    preamble_ = {.line_number = line_number_, .time = std::string(end), .has_prefix = true};
  }
}

void ThreadDumpParser::start_dump(bool is_from_dump_to_file) {
  finish_dump();
  const Preamble preamble = std::exchange(preamble_, {});
  dump_ = ParsedDump{.container = source_.container,
                     .is_from_dump_to_file = is_from_dump_to_file,
                     .is_truncated = !is_from_dump_to_file};
  dump_->source.set_path(to_valid_utf8(source_.path));
  dump_->source.set_line(static_cast<int64_t>(line_number_));
  if (preamble.line_number != 0 && line_number_ - preamble.line_number < kMaxPreambleLines) {
    set_dump_time(preamble.time);
    dump_->pid = preamble.pid;
    dump_->process_key = preamble.version;
  }
  section_ = Section::kThreads;
  has_title_ = false;
  key_thread_rank_ = INT32_MAX;
  os_ids_.clear();
}

void ThreadDumpParser::set_dump_time(std::string_view time) {
  const Result<TimeBound> parsed = parse_time_bound(time);
  if (!parsed || !std::holds_alternative<UnixTime>(*parsed)) return;
  dump_->time = std::get<UnixTime>(*parsed);
  dump_->source.set_time(to_valid_utf8(time));
}

void ThreadDumpParser::add_json_text(std::string_view text) {
  const Result<bool> is_complete = json_parser_->add_text(text);
  if (is_complete && !*is_complete) return;
  if (is_complete) {
    const auto [time, version] = json_parser_->read_dump(*dump_, collection_.stacks);
    set_dump_time(time);
    dump_->process_key = version;
  } else {
    collection_.errors.push_back(std::format("{}: the JSON thread dump is damaged on line {}: {}", source_.path,
                                             line_number_, is_complete.error()));
    dump_.reset();
  }
  json_parser_.reset();
  finish_dump();
}

// Returns whether `line` is certainly a part of the header of a thread.
bool ThreadDumpParser::read_thread_header(std::string_view line) {
  const std::string_view text = trim_whitespace(line);
  const bool has_file_preamble =
      preamble_.is_from_dump_to_file && line_number_ - preamble_.line_number < kMaxPreambleLines;
  const bool is_file_format = has_file_preamble || (section_ == Section::kThreads && dump_->is_from_dump_to_file);
  const bool has_id = is_file_format && starts_with_thread_id(text);
  const bool is_header_start = has_id || text.starts_with('"');
  // In a log, an unfinished header is more likely to be a line of the application.
  if (unfinished_header_.size() > kMaxThreadNameBytes || (is_header_start && source_.has_other_output)) {
    unfinished_header_.clear();
  }
  const size_t quote = line.rfind('"');
  const std::string_view details =
      quote == line.npos ? "" : line.substr(quote + 1, line.find_last_not_of(" \t\r\n") - quote);
  const bool is_continuation = !unfinished_header_.empty();
  const bool has_closing_quote = quote != line.npos && (is_continuation || line.find('"') < quote);
  const bool is_printed_thread = has_closing_quote && details.contains(" tid=0x");
  const bool is_file_thread = has_closing_quote && (has_id || unfinished_header_.starts_with('#')) &&
                              is_file_thread_details(details, !has_file_preamble && thread_ && thread_->has_state());
  if (!is_printed_thread && !is_file_thread) {
    if (is_continuation) {
      unfinished_header_.append("\n").append(line);
    } else if (is_header_start && (section_ == Section::kThreads || has_id || (!dump_ && !source_.has_other_output))) {
      unfinished_header_ = line;
    }
    return !source_.has_other_output && !unfinished_header_.empty();
  }

  std::string head = std::exchange(unfinished_header_, {});
  head.append(is_continuation ? "\n" : "").append(line.substr(0, quote));
  if (is_file_thread) {
    if (has_file_preamble) start_dump(true);
    start_file_thread(trim_whitespace(head + '"'), details);
    return true;
  }
  const size_t name_index = head.find('"') + 1;
  if (section_ != Section::kThreads || dump_->is_from_dump_to_file) {
    if (name_index > 1) prefix_ = LinePrefix(std::string_view(head).substr(0, name_index - 1));
    start_dump(false);
  }
  start_printed_thread(std::string_view(head).substr(name_index), details);
  return true;
}

// `details` is ` #12 [12035] daemon prio=5 cpu=1.20ms elapsed=3.45s tid=0x7f nid=0x2f03 runnable [0x...]`.
void ThreadDumpParser::start_printed_thread(std::string_view name, std::string_view details) {
  finish_thread();
  std::string_view id = extract_between(details, " nid=", " ");
  if (id.empty()) id = extract_between(details, " [", "]");  // A carrier of a virtual thread has it only here
  const auto os_id = static_cast<int32_t>(
      (id.starts_with("0x") ? parse_leading_number(id.substr(2), 16) : parse_leading_number(id)) & INT32_MAX);
  if (source_.has_other_output && !has_title_ && os_id != 0 && !os_ids_.insert(os_id).second) {
    start_dump(false);
    os_ids_.insert(os_id);
  }

  ParsedThread header{.is_java = details.starts_with(" #")};
  header.thread.set_name(to_valid_utf8(name));
  header.thread.set_daemon(details.contains(" daemon "));
  header.thread.set_os_id(os_id);
  if (header.is_java) header.thread.set_java_id(static_cast<int64_t>(parse_leading_number(details.substr(2))));
  if (const auto cpu_time = parse_duration_field(details, " cpu=", 1ms))
    header.thread.set_cpu_nanos(to_nanos(*cpu_time));
  thread_.emplace(std::move(header));

  // The address and the id of one permanent thread identify the process. An excerpt has only its oldest thread.
  if (const int32_t rank = name == "Reference Handler" ? -1 : os_id; rank < key_thread_rank_) {
    key_thread_rank_ = rank;
    dump_->process_key = std::format("{} {}", extract_between(details, " tid=", " "), os_id);
    dump_->uptime = parse_duration_field(details, " elapsed=", 1s);
  }
  // It follows the Java threads.
  if (name == "VM Thread" && has_title_) dump_->is_truncated = false;
}

// `id_and_name` is `#12 "name"`.
void ThreadDumpParser::start_file_thread(std::string_view id_and_name, std::string_view details) {
  finish_thread();
  if (section_ != Section::kThreads) return;
  const std::string_view name = id_and_name.substr(id_and_name.find('"') + 1);
  const bool is_virtual = details.starts_with(" virtual");
  ParsedThread header{.is_java = true};
  header.thread.set_name(to_valid_utf8(name.substr(0, name.size() - 1)));
  header.thread.set_java_id(static_cast<int64_t>(parse_leading_number(id_and_name.substr(1))));
  header.thread.set_virtual_thread(is_virtual);
  thread_.emplace(std::move(header));
  thread_->set_state(extract_between(details.substr(is_virtual ? 1 : 0), " ", " "));
}

void ThreadDumpParser::read_thread_line(std::string_view text) {
  const bool is_frame = text.starts_with("at ");
  if (is_frame && is_in_exception_trace_) {
    is_in_exception_trace_ = !contains_any(text, "Thread.run(|.main(");
    return;
  }
  is_in_exception_trace_ = source_.has_other_output && is_exception_header(text);
  if (is_frame) {
    if (text.ends_with(')')) add_frame(text.substr(3));
  } else if (text.empty()) {
    if (dump_->is_from_dump_to_file) dump_->is_truncated = false;
  } else if (text.starts_with("- ")) {
    read_lock_line(text, *thread_);
  } else if (text.starts_with("java.lang.Thread.State: ")) {
    if (thread_->has_state() && source_.has_other_output) {
      ++dump_->damaged_thread_count;
      return finish_thread();
    }
    thread_->set_state(extract_between(text, ": ", " "));
  } else if (text.starts_with("Carrying virtual thread")) {
    thread_->set_state("RUNNABLE");
  } else if (text.starts_with("Mounted virtual thread")) {
    thread_->start_mounted_thread();
  } else if (dump_->is_from_dump_to_file && !thread_->has_state() && text.ends_with(')') &&
             text.find('(') < text.find(' ')) {
    add_frame(text);  // JDK 21 writes no "at"
  }
}

void ThreadDumpParser::add_frame(std::string_view frame) {
  thread_->add_frame(frame);
  // Thread.dump_to_file writes no trailer, but each stack ends with an outermost frame and an empty line.
  if (dump_->is_from_dump_to_file) dump_->is_truncated = !contains_any(frame, "Thread.run(|.main(|.dumpThreads(");
}

// "waiter":\n  waiting to lock monitor ...,\n  which is held by "holder"\n
void ThreadDumpParser::read_deadlock_line(std::string_view text) {
  constexpr std::string_view kOwnerStart = "which is held by \"";
  if (text.starts_with("Java stack information")) {
    section_ = Section::kTrailer;
  } else if (text.size() > 2 && text.starts_with('"') && text.ends_with("\":")) {
    deadlock_waiter_ = to_valid_utf8(text.substr(1, text.size() - 3));
  } else if (text.starts_with(kOwnerStart) && !deadlock_waiter_.empty()) {
    text.remove_prefix(kOwnerStart.size());
    dump_->owner_by_waiter.emplace(std::exchange(deadlock_waiter_, {}), to_valid_utf8(text.substr(0, text.rfind('"'))));
  }
}

void ThreadDumpParser::finish_thread() {
  if (thread_) dump_->threads.push_back(thread_->build_thread(collection_.stacks));
  thread_.reset();
  is_in_exception_trace_ = false;
}

void ThreadDumpParser::finish_dump() {
  finish_thread();
  if (dump_ && json_parser_) {
    collection_.errors.push_back(
        std::format("{}: the JSON thread dump on line {} is truncated", source_.path, dump_->source.line()));
  } else if (dump_ && dump_->threads.empty()) {
    collection_.errors.push_back(
        std::format("{}: the thread dump on line {} is truncated, or has no thread in the format of jstack or "
                    "Thread.dump_to_file",
                    source_.path, dump_->source.line()));
  } else if (dump_) {
    if (dump_->is_from_dump_to_file) dump_->process_key += std::format(" pid {}", dump_->pid);
    collection_.dumps.push_back(std::move(*dump_));
  }
  dump_.reset();
  json_parser_.reset();
  section_ = Section::kNone;
}

ParsedDump parse_thread_dump(std::string_view text) {
  DumpCollection collection;
  ThreadDumpParser parser({.has_other_output = false}, collection);
  for (size_t line_number = 0; const std::string_view line : split(text, '\n')) parser.add_line(line, ++line_number);
  parser.finish_dump();
  return collection.dumps.empty() ? ParsedDump() : std::move(collection.dumps.front());
}

}  // namespace jvmwatch
