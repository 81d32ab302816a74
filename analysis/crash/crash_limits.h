#pragma once

#include <optional>
#include <string>

#include "analysis/crash/crash_log.h"

namespace jvmwatch {

struct ExhaustedLimit {
  v1::Resource resource = v1::RESOURCE_NATIVE;
  v1::Limit limit;
  std::string evidence, advice;
  bool is_certain = true;  // False if the log shows only that the limit is plausible
};

// Returns the limit that the log shows to be reached, counting its failed request if it has one.
std::optional<ExhaustedLimit> find_exhausted_limit(const CrashLog& log);

bool is_thread_start_failure(const CrashLog& log);

int64_t count_java_threads(const CrashLog& log);

}  // namespace jvmwatch
