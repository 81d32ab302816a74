#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace jvmwatch {

struct CommandSpec {
  std::string name;
  std::vector<std::string> options;  // Including the leading dashes
  bool takes_pid = false;
  bool takes_path = false;
};

// Returns a script for bash, zsh or fish that completes commands, options, the ids of running JVMs and paths.
std::string generate_completion_script(std::string_view shell, const std::vector<CommandSpec>& commands);

}  // namespace jvmwatch
