#include "base/json_text.h"

#include <format>

#include "base/text.h"

namespace jvmwatch {

void append_json_string(std::string& json, std::string_view text) {
  json += '"';
  for (size_t end = 0; (end = text.find_first_of("\"\\\n")) != text.npos; text.remove_prefix(end + 1)) {
    json += escape_control_characters(text.substr(0, end));
    json += {'\\', text[end] == '\n' ? 'n' : text[end]};
  }
  json += escape_control_characters(text);
  json += '"';
}

std::string format_log_members(UnixTime time, std::string_view level, std::string_view message) {
  // libc++ formats a time point with gmtime_r(), whose lock a stopped thread may hold.
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const Duration clock = time - day;
  std::string json =
      std::format(R"("time":"{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z","level":"{}","logger":"jvmwatch","message":)",
                  static_cast<int>(date.year()), static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                  clock / 1h, clock % 1h / 1min, clock % 1min / 1s, clock % 1s / 1ms, level);
  append_json_string(json, message);
  return json;
}

}  // namespace jvmwatch
