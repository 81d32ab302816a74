#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/time.h"
#include "exporters/text/stat_view.h"

namespace jvmwatch {

struct StatArguments {
  pid_t pid = 0;
  bool use_json = false;
  std::string interval;  // Empty for one row
  int64_t max_rows = 0;  // 0 repeats until the JVM exits
  StatView view = StatView::kSizes;
};

// Accepts "250ms", "1s", "0.5 S" or "2m". A number without a unit is milliseconds, as in jstat.
Result<Duration> parse_interval(std::string_view text);

void run_stat(const StatArguments& arguments);

}  // namespace jvmwatch
