#pragma once

#include <algorithm>
#include <functional>
#include <random>

#include "analysis/memory/alarms.h"
#include "analysis/memory/report.h"
#include "tests/unit/analysis/memory/test_data.h"

namespace jvmwatch {

// The objects of one holder in a generated history.
struct SimulatedHolder {
  std::string name;
  bool is_unbounded = false;
  std::function<double(Duration)> get_size;  // The live bytes at a time, as a fraction of the heap
};

// Runs the history, the alarm and the diagnosis as the agent does, on a heap whose old generation accumulates garbage.
class SimulatedJvm {
 public:
  struct Observation {
    Duration time;
    double occupancy;
    bool is_alarm_raised;
  };

  SimulatedJvm(int64_t heap_bytes, unsigned seed, std::vector<SimulatedHolder> holders)
      : heap_bytes_(heap_bytes), random_(seed), holders_(std::move(holders)), samples_(holders_.size()) {}

  // Calls `on_report` with a requested report at each of `report_count` equal intervals.
  void run_for(Duration duration, int report_count, const std::function<void(Duration, const v1::Report&)>& on_report) {
    constexpr int kCollectionCount = 600, kCollectionsPerOldCollection = 5;
    const Duration start = now_;
    for (int index = 1; index <= kCollectionCount; ++index) {
      const Duration previous_time = std::exchange(now_, start + duration / kCollectionCount * index);
      update_samples(previous_time);
      const int phase = index % kCollectionsPerOldCollection;
      const double garbage = std::min(0.02 * phase, 1 - get_occupancy());
      add_pause(history_, now_, 0s, phase == 0 ? v1::PAUSE_KIND_FULL : v1::PAUSE_KIND_YOUNG,
                (get_occupancy() + garbage + get_noise()) * heap_bytes_);
      if (index % 4 == 0) update_alarm();
      if (index % (kCollectionCount / report_count) == 0) on_report(now_, make_heap_report(v1::TRIGGER_REQUEST));
    }
  }

  v1::Report make_heap_report(v1::Trigger trigger) {
    Evidence evidence{.history = history_, .objects = {.end_time = MutatorTime(now_)}};
    evidence.base_report.set_trigger(trigger);
    evidence.base_report.set_resource(v1::RESOURCE_HEAP);
    v1::HeapAnalysis& heap = evidence.snapshot.emplace();
    heap.set_bytes((get_occupancy() + get_noise()) * heap_bytes_);
    evidence.limits[v1::RESOURCE_HEAP].set_value(heap_bytes_);
    evidence.limits[v1::RESOURCE_HEAP].set_used(heap.bytes());
    for (size_t index = 0; index < holders_.size(); ++index) {
      evidence.objects.sites.emplace_back().add_frames()->set_method(holders_[index].name);
      v1::SampleGroup& group = *heap.add_sample_groups();
      group.mutable_holder()->set_holder(holders_[index].name);
      group.mutable_holder()->set_unbounded(holders_[index].is_unbounded);
      group.mutable_holder()->set_retained_bytes(holders_[index].get_size(now_) * heap_bytes_);
      for (const WeightedSample& sample : samples_[index]) {
        if (sample.is_live()) group.add_samples(evidence.objects.live_samples.size());
        (sample.is_live() ? evidence.objects.live_samples : evidence.objects.freed_samples).push_back(sample);
      }
    }
    return make_report(evidence);
  }

  // The first observation with a raised alarm.
  std::optional<Observation> find_first_alarm() const {
    const auto found = std::ranges::find_if(observations_, &Observation::is_alarm_raised);
    return found == observations_.end() ? std::nullopt : std::optional(*found);
  }

  bool is_alarm_raised() const { return alarm_.is_raised(); }

 private:
  double get_noise() { return std::uniform_real_distribution(0.0, 0.01)(random_); }

  double get_occupancy() const {
    double occupancy = 0;
    for (const SimulatedHolder& holder : holders_) occupancy += holder.get_size(now_);
    return occupancy;
  }

  // Growth is sampled as a Poisson process, and shrinkage frees the oldest samples.
  void update_samples(Duration previous_time) {
    constexpr double kSampleFraction = 0.002;
    const double weight = kSampleFraction * heap_bytes_;
    for (uint32_t index = 0; index < holders_.size(); ++index) {
      const double previous_size = previous_time == 0s ? 0 : holders_[index].get_size(previous_time);
      const double change = (holders_[index].get_size(now_) - previous_size) / kSampleFraction;
      if (change == 0) continue;
      int count = std::poisson_distribution(std::abs(change))(random_);
      for (WeightedSample& sample : samples_[index]) {
        if (change < 0 && sample.is_live() && count-- > 0) sample.free_time = MutatorTime(now_);
      }
      for (; change > 0 && count > 0; --count) {
        samples_[index].push_back({MutatorTime(now_), WeightedSample::kNotFreed, weight, weight * weight, index});
      }
    }
  }

  void update_alarm() {
    if (alarm_.should_diagnose(compute_heap_state(history_, heap_bytes_).value(), history_.now())) {
      alarm_.record_diagnosis(make_heap_report(v1::TRIGGER_EARLY_WARNING), history_.now());
    }
    observations_.push_back({now_, get_occupancy(), alarm_.is_raised()});
  }

  const double heap_bytes_;
  std::mt19937_64 random_;
  std::vector<SimulatedHolder> holders_;
  std::vector<std::vector<WeightedSample>> samples_;  // For each holder
  Duration now_{};
  History history_;
  LeakAlarm alarm_;
  std::vector<Observation> observations_;
};

}  // namespace jvmwatch
