#include "cli/logs/log_lines.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace jvmwatch {
namespace {

bool is_ascii_digit(char c) { return c >= '0' && c <= '9'; }
bool is_ascii_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

// In `pattern`, 0 matches any digit and A any letter.
bool starts_with_pattern(std::string_view text, std::string_view pattern) {
  return text.size() >= pattern.size() &&
         std::ranges::equal(pattern, text.substr(0, pattern.size()), [](char p, char c) {
           return p == '0' ? is_ascii_digit(c) : p == 'A' ? is_ascii_letter(c) : p == c;
         });
}

void remove_color_code(std::string_view& text) {
  if (text.starts_with("\x1B[")) text.remove_prefix(text.substr(0, 12).find('m') + 1);
}

void remove_word(std::string_view& text) { text.remove_prefix(std::min(text.find(' '), text.size() - 1) + 1); }

// "[pod/NAME/CONTAINER] " or "NAME  | ". Returns the name.
std::string_view remove_container_name(std::string_view& text) {
  if (text.starts_with("[pod/")) {
    const std::string_view name = text.substr(1, text.find(']') - 1);
    remove_word(text);
    return name;
  }
  std::string_view rest = text;
  remove_color_code(rest);
  if (rest.empty() || !is_ascii_letter(rest[0])) return {};
  const auto is_name_character = [](char c) {
    return is_ascii_letter(c) || is_ascii_digit(c) || c == '_' || c == '-' || c == '.' || c == '@';
  };
  const std::string_view name(rest.begin(), std::ranges::find_if_not(rest, is_name_character));
  const size_t bar_index = rest.find_first_not_of(' ', name.size());
  if (bar_index == rest.npos || bar_index == name.size() || rest[bar_index] != '|') return {};
  rest.remove_prefix(bar_index + 1);
  remove_color_code(rest);
  if (rest.starts_with(' ')) rest.remove_prefix(1);
  remove_color_code(rest);
  text = rest;
  return name;
}

// An RFC 3339 time and a space. The date stamp of a JDK 8 GC log ends in a colon, and remains.
bool remove_timestamp(std::string_view& text) {
  if (!starts_with_pattern(text, "0000-00-00T00:00:00")) return false;
  const char last = text.substr(0, text.find(' ')).back();
  if (last != 'Z' && !is_ascii_digit(last)) return false;
  if (!text.contains(' ')) return false;  // The date line of a thread dump
  remove_word(text);
  return true;
}

// "HOST UNIT[PID]: ", after the time. Returns "UNIT[PID]".
std::string_view remove_journal_prefix(std::string_view& text, size_t host_index) {
  std::string_view rest = text.substr(host_index);
  if (rest.empty()) return {};
  remove_word(rest);
  const std::string_view unit = rest.substr(0, rest.find(' '));
  if (!unit.ends_with("]:") || !is_ascii_letter(unit[0])) return {};
  remove_word(rest);
  text = rest;
  return unit.substr(0, unit.size() - 1);
}

std::string decode_json_string(std::string_view text) {
  constexpr std::string_view kEscapes = "bfnrt", kCharacters = "\b\f\n\r\t";
  std::string decoded;
  for (size_t index = 0; (index = text.find('\\')) < text.size() - 1;) {
    decoded += text.substr(0, index);
    const char escape = text[index + 1];
    text.remove_prefix(index + 2);
    if (escape == 'u' && text.size() >= 4) {
      append_utf16_unit(decoded, static_cast<char16_t>(parse_leading_number(text.substr(0, 4), 16)));
      text.remove_prefix(4);
    } else {
      decoded += kEscapes.contains(escape) ? kCharacters[kEscapes.find(escape)] : escape;
    }
  }
  decoded += text;
  return decoded.contains('\xED') ? to_valid_utf8(decoded) : decoded;
}

}  // namespace

size_t find_json_string_end(std::string_view text, size_t start_index) {
  for (size_t i = start_index + 1; i < text.size(); i += text[i] == '\\' ? 2 : 1) {
    if (text[i] == '"') return i;
  }
  return text.npos;
}

void append_utf16_unit(std::string& text, char16_t unit) {
  if (unit < 0x80) return text.push_back(static_cast<char>(unit));
  if (unit >= 0x800) text += static_cast<char>(0xE0 | unit >> 12);
  text += static_cast<char>(unit >= 0x800 ? 0x80 | (unit >> 6 & 0x3F) : 0xC0 | unit >> 6);
  text += static_cast<char>(0x80 | (unit & 0x3F));
}

void LogLineSplitter::check_length(size_t line_bytes) const {
  if (line_bytes <= limit_.max_bytes || limit_.keeps_end) return;
  throw_error("{}: line {} is too long: the limit is {}", limit_.input_name, line_.number + 1,
              format_bytes(static_cast<double>(limit_.max_bytes)));
}

void LogLineSplitter::append_bounded(std::string& line, std::string_view text) const {
  check_length(line.size() + text.size());
  line += text;
  if (line.size() > 2 * limit_.max_bytes) line.erase(0, line.size() - limit_.max_bytes);
}

void LogLineSplitter::add_bytes(std::string_view bytes) {
  for (size_t end = 0; (end = bytes.find('\n')) != bytes.npos; bytes.remove_prefix(end + 1)) {
    if (unterminated_line_.empty()) {
      add_line(bytes.substr(0, end), true);
    } else {
      add_line(unterminated_line_ += bytes.substr(0, end), true);
      unterminated_line_.clear();
    }
  }
  append_bounded(unterminated_line_, bytes);
}

void LogLineSplitter::finish() {
  if (!unterminated_line_.empty()) add_line(unterminated_line_, false);
  unterminated_line_.clear();
  for (std::string& partial_line : partial_lines_) {
    if (!partial_line.empty()) complete_line(partial_line, false);
  }
}

void LogLineSplitter::add_line(std::string_view text, bool is_terminated) {
  check_length(text.size());
  ++line_.number;
  line_.is_terminated = is_terminated;
  while (text.ends_with('\r')) text.remove_suffix(1);
  while (text.starts_with('\0')) text.remove_prefix(1);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  line_.container = remove_container_name(text);
  // Most lines of a GC log start with a bracket or a space, which no other prefix does.
  if (!text.starts_with('[') && !text.starts_with(' ')) {
    if (add_docker_line(text) || add_cri_line(text)) return;
    constexpr std::string_view kSyslogTime = "AAA 00 00:00:00 ";
    const bool has_syslog_time =
        starts_with_pattern(text, kSyslogTime) || starts_with_pattern(text, "AAA  0 00:00:00 ");
    if (has_syslog_time || remove_timestamp(text)) {
      const std::string_view unit = remove_journal_prefix(text, has_syslog_time ? kSyslogTime.size() : 0);
      if (!unit.empty()) line_.container = unit;
    }
  }
  line_.text = text;
  visit_line_(line_);
}

// {"log":"TEXT\n","stream":"stderr","time":"..."}. A partial line has no newline in TEXT.
bool LogLineSplitter::add_docker_line(std::string_view text) {
  constexpr std::string_view kKey = R"("log":)";
  const size_t key_index = text.find('"');
  if (key_index == text.npos || key_index == 0 || text[key_index - 1] != '{') return false;
  if (!text.substr(key_index).starts_with(kKey)) return false;
  const size_t start = text.find_first_not_of(' ', key_index + kKey.size());
  const size_t end = start == text.npos || text[start] != '"' ? text.npos : find_json_string_end(text, start);
  if (end == text.npos || !text.substr(end).contains(R"("stream":)")) return false;
  std::string& partial_line = partial_lines_.at(text.substr(end).contains("\"stderr\"") ? 1 : 0);
  append_bounded(partial_line, decode_json_string(text.substr(start + 1, end - start - 1)));
  if (partial_line.ends_with('\n')) complete_line(partial_line, true);
  return true;
}

// "TIME stderr F TEXT", with P instead of F in a partial line.
bool LogLineSplitter::add_cri_line(std::string_view text) {
  const size_t stream_index = text.find(' ');
  if (stream_index == text.npos || text.substr(0, stream_index).contains('"')) return false;
  const std::string_view stream = text.substr(stream_index + 1, 6);
  if (stream != "stdout" && stream != "stderr") return false;
  const std::string_view tagged_text = text.substr(stream_index + 1 + stream.size());
  const bool is_final = tagged_text == " F" || tagged_text.starts_with(" F ");
  if (!is_final && !tagged_text.starts_with(" P ")) return false;
  std::string& partial_line = partial_lines_.at(stream == "stderr" ? 1 : 0);
  append_bounded(partial_line, tagged_text.substr(std::min<size_t>(3, tagged_text.size())));
  if (is_final) complete_line(partial_line, line_.is_terminated);
  return true;
}

void LogLineSplitter::complete_line(std::string& partial_line, bool is_terminated) {
  line_.text = partial_line;
  while (line_.text.ends_with('\n') || line_.text.ends_with('\r')) line_.text.remove_suffix(1);
  line_.is_terminated = is_terminated;
  visit_line_(line_);
  partial_line.clear();
}

}  // namespace jvmwatch
