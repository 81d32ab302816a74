#pragma once

#include "exporters/metrics/metric_writer.h"
#include "jvmwatch/wire/prometheus.pb.h"

namespace jvmwatch {

// Prometheus's protobuf format, the only one that carries native histograms. Classic buckets are written too.
class ProtobufMetricWriter : public MetricWriter {
 public:
  static constexpr std::string_view kContentType =
      "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; encoding=delimited";

  using MetricWriter::MetricWriter;

  std::string take_output();

 private:
  void write_family_header() override;
  void write_number(LabelSpan labels, double value) override;
  void write_distribution(LabelSpan labels, const Distribution& value) override;

  wire::prometheus::Metric& add_metric(LabelSpan labels);
  void flush_family();

  wire::prometheus::MetricFamily message_;  // Reused for each family to avoid allocations
  std::string bytes_;
};

}  // namespace jvmwatch
