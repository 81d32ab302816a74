#pragma once

#include <mutex>

#include "agent/incidents/report_sink.h"
#include "jvmwatch/v1/triage_measures.pb.h"

namespace jvmwatch {

// Counts failure reports and warnings, and exports the suspects of the latest periodic report. Thread-safe.
class MetricsSink final : public ReportSink {
 public:
  void write_report(ReportDelivery& delivery) override;
  void add_measures(v1::TriageMeasures& measures) const;

 private:
  mutable std::mutex mutex_;
  int64_t report_count_ = 0;
  google::protobuf::RepeatedPtrField<v1::SuspectMeasure> suspects_;
};

}  // namespace jvmwatch
