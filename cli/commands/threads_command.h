#pragma once

#include <string>
#include <vector>

namespace jvmwatch {

struct ThreadsArguments {
  std::vector<std::string> targets;  // A process id, or files, of which - is stdin
  bool use_json = false;
  std::string html_path;          // Output path of the HTML page; empty for none
  bool show_all = false;          // Do not truncate stacks or thread lists
  bool find_lock_owners = false;  // Find the owners of java.util.concurrent locks regardless of process size
  bool includes_virtual_threads = false;
};

void run_threads(const ThreadsArguments& arguments);

}  // namespace jvmwatch
