#include "analysis/gc/logs/gc_log_reader.h"

#include "base/text.h"

namespace jvmwatch::gc_logs {
namespace {

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

std::string replace_no_break_spaces(std::string_view text) {
  std::string result;
  for (size_t index = 0; (index = text.find(kNoBreakSpace)) != text.npos;
       text.remove_prefix(index + kNoBreakSpace.size()))
    (result += text.substr(0, index)) += ' ';
  return result += text;
}

}  // namespace

GcLogReader::GcLogReader(const LogSelection& selection) : selection_(selection) {
  logs_.splits_totals = selection.time_range.is_bounded();
}

void GcLogReader::start_file(std::string_view name) {
  logs_.summary.add_files(to_valid_utf8(name));
  first_span_index_ = logs_.spans.size();
}

GcLogReader::Stream& GcLogReader::find_stream(std::string_view container) {
  // The application's own lines can look like a container's prefix.
  constexpr size_t kMaxStreams = 1000;
  if (container.empty() && !streams_.empty() && streams_.begin()->first.empty()) return streams_.begin()->second;
  if (const auto found = streams_.find(container); found != streams_.end()) return found->second;
  if (streams_.size() >= kMaxStreams) container = {};
  return streams_.try_emplace(std::string(container), logs_, container).first->second;
}

void GcLogReader::add_line(const SourceLine& line, std::string_view container) {
  logs_.summary.set_lines(logs_.summary.lines() + 1);
  Stream& stream = find_stream(container);
  if (stream.legacy_parser.can_skip_line(line.text) && !line.text.contains('\r')) return;
  const auto parse_line = [&](const SourceLine& part) {
    if (!stream.unified_parser.add_line(part)) stream.legacy_parser.add_line(part);
  };
  if (!line.text.contains('\r') && !line.text.contains(kNoBreakSpace.front())) return parse_line(line);
  // A log that was copied from a web page or a terminal.
  const std::string text = replace_no_break_spaces(line.text);
  for (const std::string_view part : split(text, '\r'))
    parse_line({.text = part, .number = line.number, .is_terminated = line.is_terminated});
}

bool GcLogReader::finish_file() {
  for (auto& [container, stream] : streams_) stream.legacy_parser.finish();
  streams_.clear();
  // Other files, such as crash logs, repeat some lines of the header.
  const auto has_gc_output = [](const LogSpan& span) {
    return !span.records.empty() || !span.totals.empty() || span.has_jvm_start || span.creation_time ||
           span.time_base != TimeBase::kNone || span.max_gc_id != kUnknown;
  };
  while (logs_.spans.size() > first_span_index_ && !has_gc_output(logs_.spans.back())) logs_.spans.pop_back();
  return logs_.spans.size() > first_span_index_;
}

void GcLogReader::add_note(std::string_view note) { add_log_note(logs_.summary, to_valid_utf8(note)); }

}  // namespace jvmwatch::gc_logs
