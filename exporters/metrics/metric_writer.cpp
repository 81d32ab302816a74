#include "exporters/metrics/metric_writer.h"

#include <algorithm>
#include <utility>

namespace jvmwatch {

MetricWriter::MetricWriter(const v1::Run& run) {
  for (const auto& [name, value] : run.labels()) constant_labels_.emplace_back(name, value);
  std::ranges::sort(constant_labels_);
}

MetricWriter& MetricWriter::start_family(Type type, std::string_view name, std::string_view help,
                                         std::string_view unit) {
  family_.type = type;
  family_.name = name;
  family_.help = help;
  family_.unit = unit;
  is_family_header_written_ = false;
  return *this;
}

MetricWriter::LabelSpan MetricWriter::begin_series(LabelSpan series_labels) {
  if (!std::exchange(is_family_header_written_, true)) write_family_header();
  if (constant_labels_.empty()) return series_labels;
  labels_.assign(series_labels.begin(), series_labels.end());
  // A duplicate label name would fail the whole scrape, so a series label overrides a constant label.
  for (const Label& constant : constant_labels_) {
    const bool is_reserved = (constant.first == "le" && family_.type == Type::kHistogram) ||
                             (constant.first == "quantile" && family_.type == Type::kSummary);
    if (!is_reserved && !std::ranges::contains(series_labels, constant.first, &Label::first)) {
      labels_.push_back(constant);
    }
  }
  return labels_;
}

void MetricWriter::add_series_if(bool is_known, double value, Labels labels) {
  if (is_known) add_series(value, labels);
}

void MetricWriter::add_named_counts(const NamedCounts& counts, std::string_view label_name, double scale) {
  for (const v1::NamedCount& count : counts) {
    add_series(static_cast<double>(count.count()) * scale, {{label_name, count.name()}});
  }
}

}  // namespace jvmwatch
