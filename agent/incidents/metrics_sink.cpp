#include "agent/incidents/metrics_sink.h"

#include "analysis/jvm/stacks.h"
#include "analysis/memory/trend.h"

namespace jvmwatch {
namespace {

google::protobuf::RepeatedPtrField<v1::SuspectMeasure> measure_suspects(const v1::Report& report) {
  constexpr int kMaxSuspects = 3;
  google::protobuf::RepeatedPtrField<v1::SuspectMeasure> measures;
  if (report.resource() != v1::RESOURCE_HEAP || report.verdict() == v1::VERDICT_HEALTHY) return measures;
  for (const v1::Suspect& suspect : report.suspects()) {
    const bool has_growth = suspect.trend().growth() > 0 && get_duration(suspect.trend()) >= kMinTrendDuration;
    if (!has_growth || suspect.allocation_stacks().empty() || measures.size() == kMaxSuspects) continue;
    const v1::StackFrame* origin = find_application_frame(suspect.allocation_stacks(0).frames());
    if (origin == nullptr) continue;
    v1::SuspectMeasure& measure = *measures.Add();
    measure.set_site(format_frame(*origin));
    measure.set_bytes(suspect.retained_bytes());
    measure.set_growth_bytes_per_second(suspect.trend().growth_per_second());
  }
  return measures;
}

}  // namespace

void MetricsSink::write_report(ReportDelivery& delivery) {
  if (delivery.is_draft || delivery.incident.trigger == v1::TRIGGER_REQUEST) return;
  const std::lock_guard lock(mutex_);
  if (delivery.incident.trigger == v1::TRIGGER_PERIODIC) {
    suspects_ = measure_suspects(delivery.report);
  } else {
    ++report_count_;
  }
}

void MetricsSink::add_measures(v1::TriageMeasures& measures) const {
  const std::lock_guard lock(mutex_);
  measures.set_reports(report_count_);
  *measures.mutable_suspects() = suspects_;
}

}  // namespace jvmwatch
