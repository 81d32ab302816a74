#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/error.h"

namespace jvmwatch {

struct AttachArguments {
  pid_t pid = 0;
  bool use_json = false;
  std::vector<std::string> options;  // Agent options; an element may be a comma-separated list
  std::string library_path;          // Empty for the library installed with this executable
};

// Returns the error for the first invalid option.
Result<> check_agent_options(const std::string& options);

void run_attach(const AttachArguments& arguments);

}  // namespace jvmwatch
