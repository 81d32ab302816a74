#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/time.h"
#include "jvmwatch/v1/report.pb.h"

namespace jvmwatch {

// The incident that ended a run, or else its last one: a failure with the failures that followed it, or a warning.
class LastIncident {
 public:
  // `reports` must outlive this object. `exit_kind` is that of the state file.
  LastIncident(std::span<const v1::Report> reports, v1::Ending exit_kind);

  // Counts the failures that have no report. Events must be added in order.
  void add_event(const v1::Event& event);

  // The first failure, with the most informative diagnosis of its resource. Nullopt if `reports` is empty.
  std::optional<v1::Report> build_report() const;

  // The uptime of the incident's last report.
  Uptime get_last_report_time() const { return last_report_time_; }

 private:
  std::vector<const v1::Report*> reports_;  // Oldest first
  Uptime last_report_time_;
  Uptime start_time_, end_time_;  // Of the events that belong to the incident
  bool has_first_event_ = false;
  google::protobuf::RepeatedPtrField<v1::RelatedFailure> recorded_failures_;
};

// Whether `report` is an early warning that the later `state` no longer has.
bool is_cleared_warning(const v1::Report& report, const v1::Report& state);

}  // namespace jvmwatch
