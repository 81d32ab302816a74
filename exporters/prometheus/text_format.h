#pragma once

#include <prometheus/metric_family.h>

#include "exporters/metrics/metric_writer.h"

namespace jvmwatch {

// Prometheus's text format 0.0.4, which every version reads. Label values are escaped; HELP text is not.
class TextMetricWriter : public MetricWriter {
 public:
  static constexpr std::string_view kContentType = "text/plain; version=0.0.4; charset=utf-8";

  using MetricWriter::MetricWriter;

  std::string take_output();

 private:
  void write_family_header() override;
  void write_number(LabelSpan labels, double value) override;
  void write_distribution(LabelSpan labels, const Distribution& value) override;

  prometheus::ClientMetric& add_metric(LabelSpan labels);

  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace jvmwatch
