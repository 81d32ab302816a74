#pragma once

#include <optional>

#include "agent/metrics/directory_counter.h"
#include "agent/metrics/metric_source.h"
#include "os/file.h"

namespace jvmwatch {

// CPU time, memory size and descriptor count. Keeps its procfs files open, so that it works at the descriptor limit.
class ProcessMetrics : public MetricSource {
 public:
  ProcessMetrics();

  void collect(v1::Measures& measures, MonotonicTime now) override;

 private:
  std::optional<int64_t> count_open_files();

  FileDescriptor statm_file_;
  FileDescriptor fd_directory_;
  DirectoryCounter fd_counter_{fd_directory_};
};

}  // namespace jvmwatch
