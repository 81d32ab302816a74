#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "exporters/metrics/metric_type.h"

namespace jvmwatch {

// What a rule produces for one attribute, apart from the value. Immutable, so scrapes share it with the reading thread.
struct MbeanSeries {
  static constexpr char kLabelSeparator = '\xff';  // Never occurs in UTF-8

  bool operator==(const MbeanSeries&) const = default;

  std::string name;    // Without a counter's _total
  std::string labels;  // Each name and each value is followed by kLabelSeparator. Sorted by name
  std::string help;
  std::string object_name;  // The value of _objectname, if the family needs that label
  MetricType type = MetricType::kUntyped;
};

// The samples of one MBean. A read overwrites those of the previous one, so an unchanged series costs no allocation and
// no reference count update.
class SampleList {
 public:
  struct Sample {
    std::shared_ptr<const MbeanSeries> series;
    double value = 0;
  };

  void start_read() { count_ = 0; }
  void add_sample(const std::shared_ptr<const MbeanSeries>& series, double value) {
    Sample& sample = count_ < samples_.size() ? samples_[count_] : samples_.emplace_back();
    if (sample.series != series) sample.series = series;
    sample.value = value;
    ++count_;
  }
  void finish_read() { samples_.resize(count_); }

  const std::vector<Sample>& get_samples() const { return samples_; }

 private:
  std::vector<Sample> samples_;
  size_t count_ = 0;
};

}  // namespace jvmwatch
