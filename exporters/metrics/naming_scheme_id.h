#pragma once

namespace jvmwatch {

// The exporter whose metric names and labels the standard JVM families use.
enum class NamingScheme { kClientJava, kClientJava0, kMicrometer, kOtel };

}  // namespace jvmwatch
