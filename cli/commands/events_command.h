#pragma once

#include <string>

#include "base/time_range.h"

namespace jvmwatch {

struct EventsArguments {
  std::string target;
  bool use_json = false;
  TimeRange time_range;
};

void run_events(const EventsArguments& arguments);

}  // namespace jvmwatch
