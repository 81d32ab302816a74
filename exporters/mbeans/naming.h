#pragma once

#include <optional>
#include <string>
#include <string_view>

// jmx_exporter's conversions of names and numbers.
namespace jvmwatch {

std::string to_snake_case(std::string_view name);

// Replaces each run of underscores and of characters that Prometheus does not allow with one underscore.
std::string to_safe_name(std::string_view name);

// Removes the suffixes that Prometheus reserves, such as _total and _info, whatever the metric's type.
std::string strip_reserved_suffixes(std::string name);

// As java.lang.Double.valueOf.
std::optional<double> parse_java_double(std::string_view text);

}  // namespace jvmwatch
