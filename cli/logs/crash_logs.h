#pragma once

#include <string>
#include <vector>

#include "jvmwatch/v1/report.pb.h"

namespace jvmwatch {

// Explains the newest crash in several hs_err files. Throws if none of them has a crash log.
v1::Report read_crash_logs(const std::vector<std::string>& paths);

}  // namespace jvmwatch
