#pragma once

namespace jvmwatch {

struct PsArguments {
  bool use_json = false;
  bool quiet = false;  // Print only process ids
};

void run_ps(const PsArguments& arguments);

}  // namespace jvmwatch
