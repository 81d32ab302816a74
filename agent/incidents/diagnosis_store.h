#pragma once

#include <mutex>

#include "analysis/memory/evidence.h"

namespace jvmwatch {

// What later diagnoses need from earlier reports. Thread-safe; its mutex is a leaf lock.
class DiagnosisStore {
 public:
  void store_report(const v1::Report& report, const Evidence& evidence);
  void add_to_evidence(Evidence& evidence) const;

 private:
  mutable std::mutex mutex_;
  std::optional<v1::Report> previous_report_, last_failure_report_;
  std::vector<SnapshotSummary> snapshots_;
};

}  // namespace jvmwatch
