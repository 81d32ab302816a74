#pragma once

#include <cerrno>
#include <expected>
#include <format>
#include <stdexcept>
#include <string>
#include <system_error>

// Every error message is one line that names the operation and the values.
namespace jvmwatch {

// For an error that the caller handles. An error that ends the whole command or feature is thrown.
template <typename Value = void>
using Result = std::expected<Value, std::string>;

template <typename... Args>
std::unexpected<std::string> make_error(std::format_string<Args...> format, Args&&... args) {
  return std::unexpected(std::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void throw_error(std::format_string<Args...> format, Args&&... args) {
  throw std::runtime_error(std::format(format, std::forward<Args>(args)...));
}

// Appends ": " and the description of errno.
template <typename... Args>
[[noreturn]] void throw_system_error(std::format_string<Args...> format, Args&&... args) {
  const int error_code = errno;
  throw std::system_error(error_code, std::generic_category(), std::format(format, std::forward<Args>(args)...));
}

}  // namespace jvmwatch
