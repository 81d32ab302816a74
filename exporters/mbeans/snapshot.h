#pragma once

#include <cstdint>

#include "base/time.h"
#include "exporters/mbeans/series.h"

namespace jvmwatch {

// Groups series into families. Successive reads share one layout for as long as they give the same series.
class MbeanLayout {
 public:
  using SeriesList = std::vector<std::shared_ptr<const MbeanSeries>>;

  struct Family {
    std::string name;  // With a counter's _total
    std::string_view help;
    MetricType type = MetricType::kUntyped;
    std::vector<uint32_t> series_indexes;
    // The encoded labels of each series, then one more separator. A scrape reads these faster than scattered series.
    std::string labels;
  };

  explicit MbeanLayout(SeriesList series);

  const std::vector<Family>& get_families() const { return families_; }
  const SeriesList& get_series() const { return series_; }

 private:
  void finish_family(Family& family) const;

  SeriesList series_;
  std::vector<Family> families_;
};

// The result of one read of all MBeans.
struct MbeanValues {
  std::shared_ptr<const MbeanLayout> layout;
  std::vector<double> values;  // By series index
  MonotonicTime oldest_read_time;
  Duration read_duration{};
  int64_t attribute_count = 0;
  bool has_error = false;
};

class MbeanValuesBuilder {
 public:
  // Reuses the layout of `previous`, which may be null, if the samples have the same series.
  explicit MbeanValuesBuilder(const MbeanValues* previous);

  void add_samples(const SampleList& samples);
  size_t get_sample_count() const { return values_.size(); }
  MbeanValues take_values();

 private:
  void discard_layout();

  std::shared_ptr<const MbeanLayout> layout_;  // Null from the first difference on
  MbeanLayout::SeriesList series_;             // Empty until then
  std::vector<double> values_;
};

// What a scrape or a push exports.
struct MbeanSnapshot {
  std::shared_ptr<const MbeanValues> values;  // Null before the first read
  int64_t reload_success_count = 0;
  int64_t reload_failure_count = 0;
  bool has_rules = false;
  bool excludes_jvm_metrics = false;
};

}  // namespace jvmwatch
