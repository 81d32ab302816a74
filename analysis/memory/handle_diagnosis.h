#pragma once

#include <string_view>

#include "analysis/memory/evidence.h"

// The diagnosis that file descriptors and memory mappings share.
namespace jvmwatch {

struct HandleRules {
  std::string_view subject;  // Starts a sentence
  int64_t min_growth;        // Less is ordinary variation, unless it is a large part of the limit
  std::string_view limit_advice;
  std::string_view (*get_leak_advice)(std::string_view kind);
};

void diagnose_handles(const Evidence& evidence, const HandleRules& rules, v1::Report& report);

}  // namespace jvmwatch
