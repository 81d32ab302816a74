#pragma once

#include <mutex>

#include "agent/incidents/handle_tracker.h"
#include "agent/incidents/report_sources.h"

namespace jvmwatch {

// Extends an EvidenceSource with the evidence on descriptors, mappings and the code cache. Thread-safe; its mutex is a
// leaf lock.
class LimitEvidenceSource final : public EvidenceSource {
 public:
  // Failures of one resource that are less than this apart have one diagnosis.
  static constexpr Duration kEpisodeTimeout = 10min;

  // The state at a failed call. The application may release its handles before the report is made.
  struct FailureState {
    HandleUsage usage;
    History history;
    int64_t limit = 0;
  };

  LimitEvidenceSource(EvidenceSource& source, const HandleTracker& handles) : source_(source), handles_(handles) {}

  // Starts or extends the episode of `resource`.
  void record_failure(v1::Resource resource, std::optional<FailureState> state);
  bool has_episode(v1::Resource resource) const;
  void store_report(const v1::Report& report);

  Evidence collect_evidence(const Incident& incident) override;
  void add_current_usage(const Incident& incident, Evidence& evidence) override;

 private:
  struct Episode {
    bool has_ended() const { return MonotonicClock::now() >= end_time; }

    MonotonicTime end_time;
    std::shared_ptr<const FailureState> first_state;
    std::optional<v1::Report> first_report;
  };

  bool apply_failure_state(const Incident& incident, Evidence& evidence) const;

  EvidenceSource& source_;
  const HandleTracker& handles_;
  mutable std::mutex mutex_;
  std::map<v1::Resource, Episode> episodes_;
};

}  // namespace jvmwatch
