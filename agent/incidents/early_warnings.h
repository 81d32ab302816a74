#pragma once

#include <map>
#include <mutex>

#include "agent/incidents/report_pipeline.h"
#include "analysis/memory/alarms.h"

namespace jvmwatch {

// The LeakAlarm of each resource, and the diagnosis that one of them has requested.
class EarlyWarnings {
 public:
  explicit EarlyWarnings(ReportPipeline& pipeline) : pipeline_(pipeline) {}

  // May submit an incident, one at a time. Only for the monitor thread.
  void update_alarm(v1::Resource resource, const ResourceState& state, MutatorTime now);

  // The remaining methods are thread-safe.
  bool is_raised(v1::Resource resource) const;
  std::vector<v1::Resource> list_raised() const;
  void add_measures(v1::TriageMeasures& measures) const;

 private:
  ReportPipeline& pipeline_;
  std::shared_ptr<ReportTicket> ticket_;

  mutable std::mutex mutex_;                  // A leaf lock
  std::map<v1::Resource, LeakAlarm> alarms_;  // The report thread updates one from its early warning's report
};

}  // namespace jvmwatch
