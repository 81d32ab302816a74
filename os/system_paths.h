#pragma once

#include <cstdlib>
#include <format>
#include <optional>
#include <string>

namespace jvmwatch {

// A path that opens the same file as `descriptor`.
inline std::string get_descriptor_path(int descriptor) { return std::format("/proc/self/fd/{}", descriptor); }

// The value of $TMPDIR, unless it is unset or empty.
inline std::optional<std::string> find_tmpdir() {
  const char* value = std::getenv("TMPDIR");
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

// $TMPDIR if it is absolute, otherwise /tmp. For a path that must not depend on the JVM's working directory.
inline std::string get_absolute_temporary_directory() {
  const std::optional<std::string> directory = find_tmpdir();
  return directory && directory->starts_with('/') ? *directory : "/tmp";
}

}  // namespace jvmwatch
