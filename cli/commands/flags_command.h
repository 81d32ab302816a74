#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace jvmwatch {

struct FlagsArguments {
  pid_t pid = 0;
  bool use_json = false;
  bool show_all = false;                  // Include flags with default values
  std::vector<std::string> name_filters;  // Only flags whose names contain one of these
  std::vector<std::string> assignments;   // NAME=VALUE
};

// For a usage error before the JVM is contacted.
Result<> check_flag_assignment(std::string_view text);

void run_flags(const FlagsArguments& arguments);

}  // namespace jvmwatch
