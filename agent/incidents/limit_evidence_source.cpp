#include "agent/incidents/limit_evidence_source.h"

namespace jvmwatch {
namespace {

// Far from the limit, an automatic report on another resource is not worth the scan.
bool should_read_handles(const Incident& incident, v1::Resource resource, const v1::Limit& limit) {
  if (incident.resource == resource || incident.trigger == v1::TRIGGER_REQUEST) return true;
  return !incident.is_failure() && limit.has_value() && limit.used() >= limit.value() / 2;
}

}  // namespace

void LimitEvidenceSource::record_failure(v1::Resource resource, std::optional<FailureState> state) {
  const std::lock_guard lock(mutex_);
  Episode& episode = episodes_[resource];
  if (episode.has_ended()) {
    episode = {.first_state = state ? std::make_shared<const FailureState>(std::move(*state)) : nullptr};
  }
  episode.end_time = MonotonicClock::now() + kEpisodeTimeout;
}

bool LimitEvidenceSource::has_episode(v1::Resource resource) const {
  const std::lock_guard lock(mutex_);
  return episodes_.contains(resource) && !episodes_.at(resource).has_ended();
}

void LimitEvidenceSource::store_report(const v1::Report& report) {
  const std::lock_guard lock(mutex_);
  Episode& episode = episodes_[report.resource()];
  if (episode.first_report) return;
  episode.first_report = report;
  episode.first_report->clear_allocation_sites();
  episode.first_report->clear_threads();
  episode.first_state.reset();
}

Evidence LimitEvidenceSource::collect_evidence(const Incident& incident) {
  Evidence evidence = source_.collect_evidence(incident);
  std::unique_lock lock(mutex_);
  for (const auto& [resource, episode] : episodes_) {
    if (episode.first_report && !episode.has_ended()) evidence.recent_failure_reports[resource] = *episode.first_report;
  }
  lock.unlock();
  if (apply_failure_state(incident, evidence)) return evidence;
  for (const v1::Resource resource : {v1::RESOURCE_FILE_DESCRIPTORS, v1::RESOURCE_MEMORY_MAPPINGS}) {
    if (!evidence.recent_failure_reports.contains(resource) &&
        should_read_handles(incident, resource, evidence.get_limit(resource))) {
      evidence.handles[resource] = handles_.read_usage(resource);
    }
  }
  return evidence;
}

void LimitEvidenceSource::add_current_usage(const Incident& incident, Evidence& evidence) {
  // The memory breakdown reads every mapping, and the JVM may crash before that ends.
  if (incident.is_failure() && incident.resource == v1::RESOURCE_MEMORY_MAPPINGS) return;
  source_.add_current_usage(incident, evidence);
  apply_failure_state(incident, evidence);  // The limits have been read again
}

bool LimitEvidenceSource::apply_failure_state(const Incident& incident, Evidence& evidence) const {
  std::unique_lock lock(mutex_);
  if (!incident.is_failure() || !episodes_.contains(incident.resource)) return false;
  const std::shared_ptr<const FailureState> state = episodes_.at(incident.resource).first_state;
  lock.unlock();
  if (!state) return false;
  evidence.handles[incident.resource] = state->usage;
  evidence.history = state->history;
  evidence.limits[incident.resource].set_value(state->limit);
  evidence.limits[incident.resource].set_used(state->limit);
  return true;
}

}  // namespace jvmwatch
