#pragma once

#include <string>
#include <string_view>

namespace jvmwatch {

// ANSI text attributes. The default adds no escape sequences, for pipes and logs.
struct Style {
  bool use_color = false;

  std::string format_bold(std::string_view text) const { return apply_sgr("1", text); }
  std::string format_dim(std::string_view text) const { return apply_sgr("2", text); }
  std::string format_error(std::string_view text) const { return apply_sgr("1;31", text); }
  std::string format_success(std::string_view text) const { return apply_sgr("32", text); }
  std::string format_warning(std::string_view text) const { return apply_sgr("1;33", text); }

 private:
  std::string apply_sgr(std::string_view parameters, std::string_view text) const {
    if (!use_color) return std::string(text);
    return std::string("\033[").append(parameters).append("m").append(text).append("\033[0m");
  }
};

}  // namespace jvmwatch
