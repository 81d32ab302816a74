#pragma once

namespace jvmwatch {

// The columns of jstat's -gc, -gcutil, -gccause and -class.
enum class StatView { kSizes, kPercentages, kCauses, kClasses };

}  // namespace jvmwatch
