#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "exporters/metrics/metric_type.h"
#include "jvmwatch/v1/measures.pb.h"

namespace jvmwatch {

// Receives the metric families of one scrape or push, which a subclass serializes. A family without series is omitted,
// so an unknown value is never reported as zero.
class MetricWriter {
 public:
  using Type = MetricType;
  using Label = std::pair<std::string_view, std::string_view>;
  using Labels = std::initializer_list<Label>;
  using LabelSpan = std::span<const Label>;
  using NamedCounts = google::protobuf::RepeatedPtrField<v1::NamedCount>;

  // A summary has only a count and a sum. Buckets are as in measures.proto.
  struct Distribution {
    int64_t count = 0;
    double sum = 0;
    std::span<const double> bounds;
    std::span<const int64_t> buckets;
    int first_fine_bucket = 0;
    std::span<const int64_t> fine_buckets;
  };

  // `run` has the constant labels, and must outlive this.
  explicit MetricWriter(const v1::Run& run);
  MetricWriter(const MetricWriter&) = delete;
  virtual ~MetricWriter() = default;

  // Each starts a family, to which the add_* functions add series. Only OpenTelemetry's families have a unit.
  MetricWriter& start_family(Type type, std::string_view name, std::string_view help, std::string_view unit = "");
  MetricWriter& start_gauge(std::string_view name, std::string_view help) {
    return start_family(Type::kGauge, name, help);
  }
  MetricWriter& start_counter(std::string_view name, std::string_view help) {
    return start_family(Type::kCounter, name, help);
  }
  MetricWriter& start_histogram(std::string_view name, std::string_view help) {
    return start_family(Type::kHistogram, name, help);
  }

  void add_series(double value, LabelSpan labels) { write_number(begin_series(labels), value); }
  void add_series(double value, Labels labels = {}) { add_series(value, LabelSpan(labels)); }
  void add_series(const Distribution& value, LabelSpan labels) { write_distribution(begin_series(labels), value); }
  void add_series_if(bool is_known, double value, Labels labels = {});
  void add_named_counts(const NamedCounts& counts, std::string_view label_name, double scale = 1);

 protected:
  struct Family {
    Type type{};
    std::string name, help, unit;
  };

  const Family& get_family() const { return family_; }

 private:
  // Called before the family's first series.
  virtual void write_family_header() = 0;
  virtual void write_number(LabelSpan labels, double value) = 0;
  virtual void write_distribution(LabelSpan labels, const Distribution& value) = 0;

  LabelSpan begin_series(LabelSpan series_labels);

  std::vector<Label> constant_labels_;
  std::vector<Label> labels_;
  Family family_;
  bool is_family_header_written_ = false;
};

}  // namespace jvmwatch
