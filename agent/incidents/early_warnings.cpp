#include "agent/incidents/early_warnings.h"

#include "analysis/memory/resources.h"
#include "proto/enum_names.h"

namespace jvmwatch {

void EarlyWarnings::update_alarm(v1::Resource resource, const ResourceState& state, MutatorTime now) {
  if (ticket_ && !ticket_->is_complete()) return;
  ticket_.reset();
  std::unique_lock lock(mutex_);
  LeakAlarm& alarm = alarms_[resource];
  if (!alarm.should_diagnose(state, now)) return;
  const bool is_new = !alarm.is_raised();
  lock.unlock();
  const auto record_diagnosis = [this, &alarm, now](const v1::Report& report) {
    const std::lock_guard alarm_lock(mutex_);
    return alarm.record_diagnosis(report, now);
  };
  ticket_ = pipeline_.submit_incident({.trigger = v1::TRIGGER_EARLY_WARNING,
                                       .resource = resource,
                                       .new_leak_growth = is_new ? std::optional(state.growth.trend) : std::nullopt,
                                       .should_publish = record_diagnosis});
}

bool EarlyWarnings::is_raised(v1::Resource resource) const {
  const std::lock_guard lock(mutex_);
  const auto found = alarms_.find(resource);
  return found != alarms_.end() && found->second.is_raised();
}

std::vector<v1::Resource> EarlyWarnings::list_raised() const {
  const std::lock_guard lock(mutex_);
  std::vector<v1::Resource> resources;
  for (const auto& [resource, alarm] : alarms_) {
    if (alarm.is_raised()) resources.push_back(resource);
  }
  return resources;
}

void EarlyWarnings::add_measures(v1::TriageMeasures& measures) const {
  for (const ResourceDefinition* definition : get_resource_definitions()) {
    if (!definition->is_diagnosed_only_on_failure)
      (*measures.mutable_warnings())[format_enum(definition->resource)] = false;
  }
  const std::lock_guard lock(mutex_);
  for (const auto& [resource, alarm] : alarms_) {
    (*measures.mutable_warnings())[format_enum(resource)] = alarm.is_raised();
    if (alarm.is_leak()) measures.set_leak_suspected(true);
  }
}

}  // namespace jvmwatch
