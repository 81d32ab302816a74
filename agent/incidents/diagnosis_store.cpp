#include "agent/incidents/diagnosis_store.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxSnapshots = 4;

v1::Report copy_diagnosis(const v1::Report& report) {
  v1::Report diagnosis;
  diagnosis.set_resource(report.resource());
  diagnosis.set_verdict(report.verdict());
  *diagnosis.mutable_evidence() = report.evidence();
  *diagnosis.mutable_advice() = report.advice();
  *diagnosis.mutable_suspects() = report.suspects();
  return diagnosis;
}

}  // namespace

void DiagnosisStore::store_report(const v1::Report& report, const Evidence& evidence) {
  const std::lock_guard lock(mutex_);
  if (evidence.is_exhausted()) last_failure_report_ = copy_diagnosis(report);
  if (!evidence.snapshot) return;
  if (report.resource() == v1::RESOURCE_HEAP) previous_report_ = copy_diagnosis(report);
  if (snapshots_.size() == kMaxSnapshots) snapshots_.erase(snapshots_.begin());
  snapshots_.emplace_back(*evidence.snapshot, evidence.history.now());
}

void DiagnosisStore::add_to_evidence(Evidence& evidence) const {
  const std::lock_guard lock(mutex_);
  evidence.previous_report = previous_report_;
  evidence.last_failure_report = last_failure_report_;
  evidence.earlier_snapshots = snapshots_;
}

}  // namespace jvmwatch
