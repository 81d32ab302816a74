#include "exporters/metrics/metric_table.h"

namespace jvmwatch {

MetricWriter::LabelSpan SeriesWriter::make_labels(Dimensions dimensions) {
  size_t count = 0;
  for (const auto* label = row_.label_names.begin(); const std::string_view value : dimensions) {
    if (!label->empty()) labels_[count++] = {*label, value};
    ++label;
  }
  return {labels_.data(), count};
}

void SeriesWriter::add_series(double value, Dimensions dimensions) {
  writer_.add_series(value * row_.scale, make_labels(dimensions));
}

void SeriesWriter::add_series(const MetricWriter::Distribution& value, Dimensions dimensions) {
  writer_.add_series(value, make_labels(dimensions));
}

void SeriesWriter::add_series_if(bool is_known, double value, Dimensions dimensions) {
  if (is_known) add_series(value, dimensions);
}

void write_rows(std::span<const MetricRow> rows, const LabelConventions& conventions, const v1::Measures& measures,
                MetricWriter& writer) {
  for (const MetricRow& row : rows) {
    SeriesWriter series_writer(row, conventions,
                               writer.start_family(row.type, row.name, row.definition.help, row.unit));
    row.definition.write_series(measures, series_writer);
  }
}

}  // namespace jvmwatch
