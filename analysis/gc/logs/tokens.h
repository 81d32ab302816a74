#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "base/time.h"

// The tokens of GC logs. Each consume_ function removes its token from the start of `text`, and leaves `text` unchanged
// if there is none. A decimal separator is a point or a comma. The limits keep sums of values from overflowing.
namespace jvmwatch::gc_logs {

constexpr int64_t kUnknown = -1;
constexpr Duration kMaxDuration = 24h;
constexpr Duration kMaxUptime = 24h * 3650;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool starts_with_digit(std::string_view text) { return !text.empty() && is_digit(text[0]); }

// Inlined, these compare with a literal in a few instructions. GCC leaves the members of string_view as calls here.
[[gnu::always_inline]] inline bool has_prefix(std::string_view text, std::string_view prefix) {
  return prefix.empty() || (text.size() >= prefix.size() && text[0] == prefix[0] &&
                            std::memcmp(text.data(), prefix.data(), prefix.size()) == 0);
}

[[gnu::always_inline]] inline bool consume_prefix(std::string_view& text, std::string_view prefix) {
  if (!has_prefix(text, prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

[[gnu::always_inline]] inline bool consume_suffix(std::string_view& text, std::string_view suffix) {
  if (text.size() < suffix.size() || !has_prefix({text.data() + text.size() - suffix.size(), suffix.size()}, suffix))
    return false;
  text.remove_suffix(suffix.size());
  return true;
}

inline std::string_view trim_spaces(std::string_view text) {
  while (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
  while (text.ends_with(' ') || text.ends_with('\t')) text.remove_suffix(1);
  return text;
}

// Returns the text after the first `marker`, without surrounding spaces. Empty if there is no `marker`.
inline std::string_view find_text_after(std::string_view text, std::string_view marker) {
  const size_t index = text.find(marker);
  return index == text.npos ? std::string_view() : trim_spaces(text.substr(index + marker.size()));
}

inline bool starts_with_any(std::string_view text, const auto& prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return has_prefix(text, prefix); });
}

[[gnu::always_inline]] inline std::optional<int64_t> consume_integer(std::string_view& text) {
  constexpr size_t kMaxDigits = 18;
  size_t size = 0;
  int64_t value = 0;
  for (; size < text.size() && is_digit(text[size]); ++size) {
    if (size == kMaxDigits) return std::nullopt;
    value = 10 * value + (text[size] - '0');
  }
  if (size == 0) return std::nullopt;
  text.remove_prefix(size);
  return value;
}

// "1.234ms", "0,5 secs", "12 ns", "3s" or "0.1 seconds". Fails above `limit`.
std::optional<Duration> consume_duration(std::string_view& text, Duration limit = kMaxDuration);
// The same at the end of `text`. Also removes the spaces and the comma before it.
std::optional<Duration> consume_trailing_duration(std::string_view& text);
// A number of seconds without a unit.
std::optional<Duration> consume_seconds(std::string_view& text, Duration limit = kMaxDuration);

// "14.5M", in bytes. The unit is B, K, M or G.
std::optional<int64_t> consume_size(std::string_view& text);

struct SizeChange {
  int64_t before = kUnknown, after = kUnknown, capacity = kUnknown;
};

// "5M->2M(10M)", "5M(10M)->2M(10M)" or "5M(50%)->2M(20%)". For "5M(10M)", `before` is unknown.
std::optional<SizeChange> consume_size_change(std::string_view& text);

// "(System.gc())", which gives "System.gc()".
std::optional<std::string_view> consume_parentheses(std::string_view& text);

// "2027-01-07T14:30:15.250+0100" or "2027-01-07 14:30:15", at the start of `text`.
std::optional<UnixTime> parse_date(std::string_view text);

}  // namespace jvmwatch::gc_logs
