#pragma once

#include <string>
#include <string_view>

namespace jvmwatch {

// Returns the Java source name ("byte[]", "a.B$C"), from a descriptor ("[B", "La/B$C;") or an internal name.
// A hidden class is named as Class.getName() does ("a.B$$Lambda/0x1234").
std::string to_java_class_name(std::string_view name);

// Replaces numbers and hexadecimal ids with N: "pool-3-thread-12" gives "pool-N-thread-N".
std::string normalize_name(std::string_view name);

// Tests the package prefix only, so `name` may also be a qualified method name.
bool is_jdk_class(std::string_view name);

}  // namespace jvmwatch
