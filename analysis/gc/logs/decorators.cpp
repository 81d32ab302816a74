#include "analysis/gc/logs/decorators.h"

namespace jvmwatch::gc_logs {
namespace {

bool is_log_level(std::string_view text) {
  return text == "info" || text == "debug" || text == "trace" || text == "warning" || text == "error";
}

void parse_time_decorator(std::string_view text, Timestamp& timestamp) {
  constexpr Duration kMaxUnixTime = 24h * 365 * 130;
  if (text.size() > 20 && text[4] == '-') {
    timestamp.wall_time = parse_date(text);
    return;
  }
  const auto time = consume_duration(text, kMaxUnixTime);
  if (!time || !text.empty()) return;
  if (*time > kMaxUptime) {
    timestamp.wall_time = UnixTime(*time);
  } else if (!timestamp.uptime || *time < *timestamp.uptime + 1ms) {
    // timenanos has an arbitrary origin, and so is larger than any form of the uptime.
    timestamp.uptime = time;
  }
}

}  // namespace

DecoratedLine DecoratorParser::parse_line(std::string_view text) {
  DecoratedLine line;
  const std::string_view whole_text = text;
  size_t time_text_size = 0;
  if (consume_prefix(text, last_time_text_)) line.timestamp = last_timestamp_;
  int64_t first_number = 0;
  for (size_t end = 0; text.starts_with('[') && (end = text.find(']')) != text.npos; text.remove_prefix(end + 1)) {
    std::string_view decorator = trim_spaces(text.substr(1, end - 1));
    if (!line.level.empty() || decorator == "gc" || has_prefix(decorator, "gc,") ||
        has_prefix(decorator, "safepoint")) {
      line.tags = decorator;
    } else if (starts_with_digit(decorator) && (decorator.ends_with('s') || decorator.size() > 20)) {
      parse_time_decorator(decorator, line.timestamp);
      time_text_size = whole_text.size() - text.size() + end + 1;
    } else if (is_log_level(decorator)) {
      line.level = decorator;
    } else if (const auto number = consume_integer(decorator); number && decorator.empty()) {
      // A single number may be the thread's id.
      line.pid = first_number;
      first_number = *number;
    }
  }
  if (time_text_size > 0) {
    last_time_text_ = whole_text.substr(0, time_text_size);
    last_timestamp_ = line.timestamp;
  }
  consume_prefix(text, " ");
  line.message = text;
  if (!consume_prefix(text, "GC(")) return line;
  if (const auto gc_id = consume_integer(text); gc_id && consume_prefix(text, ")")) {
    consume_prefix(text, " ");
    line.gc_id = *gc_id;
    line.message = text;
  }
  return line;
}

size_t find_embedded_line(std::string_view text) {
  for (size_t end = 0; (end = text.find(']', end + 1)) != text.npos;) {
    const std::string_view rest = text.substr(end + 1);
    if (!has_prefix(rest, "[gc") && !has_prefix(rest, "[safepoint") && !has_prefix(rest, " GC(")) continue;
    size_t start = text.npos;
    for (size_t index = 0; (index = text.rfind('[', end)) != text.npos; end = index - 1) {
      start = index;
      const bool has_decorator_before = index >= 2 && text[index - 1] == ']';
      if (!has_decorator_before) break;
    }
    return start;
  }
  return text.npos;
}

}  // namespace jvmwatch::gc_logs
