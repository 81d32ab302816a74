#pragma once

#include "exporters/metrics/metric_writer.h"

namespace jvmwatch {

// Appends gauges, counters and untyped series in the text format, for MBeans. TextMetricWriter's library copies every
// series and writes it to a stream character by character, and does not escape HELP text, which is untrusted here.
class ScalarTextWriter : public MetricWriter {
 public:
  ScalarTextWriter(const v1::Run& run, std::string& output) : MetricWriter(run), output_(output) {}

 private:
  void write_family_header() override;
  void write_number(LabelSpan labels, double value) override;
  void write_distribution(LabelSpan labels, const Distribution& value) override;

  void append_escaped(std::string_view text, bool escapes_quotes);

  std::string& output_;
};

}  // namespace jvmwatch
