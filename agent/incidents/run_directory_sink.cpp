#include "agent/incidents/run_directory_sink.h"

#include <format>

#include "base/time.h"
#include "storage/run_layout.h"
#include "storage/state_file.h"

namespace jvmwatch {

void RunDirectorySink::write_report(ReportDelivery& delivery) {
  if (recorder_ == nullptr || delivery.incident.trigger == v1::TRIGGER_REQUEST) return;
  if (delivery.incident.trigger == v1::TRIGGER_PERIODIC) return save_state(delivery.report);
  const std::string name = std::format("report-{:04}.pb", delivery.failure_number);
  recorder_->save_file(name, delivery.report.SerializeAsString());
  recorder_->flush_and_wait(MonotonicClock::now() + 2s);
  if (recorder_->is_report_saved(name)) {
    delivery.saved_path = recorder_->get_run_directory_path() + '/' + name;
  }
}

void RunDirectorySink::save_state(const v1::Report& report) {
  const std::lock_guard lock(mutex_);
  if (state_ && state_->ending() != v1::ENDING_UNKNOWN) return;
  state_.emplace(report).set_warnings_known(true);
  recorder_->save_file(kStateFileName, serialize_state(*state_));
  recorder_->flush();
}

void RunDirectorySink::save_exit_kind(v1::Ending exit_kind) {
  const std::lock_guard lock(mutex_);
  // A run that ended before its first periodic report has no state file.
  const bool has_state_file = state_ && state_->has_run();
  if (!state_) state_.emplace();
  state_->set_ending(exit_kind);
  state_->set_exit_unix_nanos(to_nanos(UnixClock::now()));
  if (has_state_file) recorder_->save_file(kStateFileName, serialize_state(*state_));
}

void RunDirectorySink::flush_files() {
  if (recorder_ != nullptr) recorder_->flush_and_wait(MonotonicClock::now() + 1s);
}

}  // namespace jvmwatch
