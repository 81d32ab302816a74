#include "exporters/prometheus/text_format.h"

#include <prometheus/text_serializer.h>

#include <utility>

namespace jvmwatch {

void TextMetricWriter::write_family_header() {
  using enum prometheus::MetricType;
  constexpr prometheus::MetricType kTypes[] = {Gauge, Gauge, Counter, Summary, Histogram, Untyped};
  families_.push_back({get_family().name, get_family().help, kTypes[static_cast<int>(get_family().type)]});
}

prometheus::ClientMetric& TextMetricWriter::add_metric(LabelSpan labels) {
  prometheus::ClientMetric& metric = families_.back().metric.emplace_back();
  metric.label.reserve(labels.size());
  for (const auto& [name, value] : labels) metric.label.push_back({std::string(name), std::string(value)});
  return metric;
}

void TextMetricWriter::write_number(LabelSpan labels, double value) {
  prometheus::ClientMetric& metric = add_metric(labels);
  metric.counter.value = metric.gauge.value = metric.untyped.value = value;  // The family's type selects one
}

void TextMetricWriter::write_distribution(LabelSpan labels, const Distribution& value) {
  prometheus::ClientMetric& metric = add_metric(labels);
  const auto count = static_cast<uint64_t>(value.count);
  if (get_family().type == Type::kSummary) {
    metric.summary = {count, value.sum};
    return;
  }
  metric.histogram = {count, value.sum};
  uint64_t cumulative_count = 0;
  for (size_t i = 0; i < value.bounds.size(); ++i) {
    metric.histogram.bucket.push_back({cumulative_count += value.buckets[i], value.bounds[i]});
  }
}

std::string TextMetricWriter::take_output() {
  return prometheus::TextSerializer().Serialize(std::exchange(families_, {}));
}

}  // namespace jvmwatch
