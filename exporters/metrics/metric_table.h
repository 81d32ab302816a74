#pragma once

#include <array>

#include "exporters/metrics/metric_writer.h"

// A naming scheme is a table: each row assigns a name, a type and label names to one metric definition.
namespace jvmwatch {

// The label values and special cases that differ between naming schemes.
struct LabelConventions {
  std::string_view non_heap = "nonheap";
  std::array<std::string_view, v1::ThreadState_ARRAYSIZE> thread_states;  // Empty for a state that the scheme omits
  bool exports_undefined_sizes = true;                                    // As -1
};

class SeriesWriter;

struct MetricDefinition {
  std::string_view help;
  void (*write_series)(const v1::Measures&, SeriesWriter&);
};

struct MetricRow {
  using LabelNames = std::array<std::string_view, 3>;

  std::string_view name;
  MetricWriter::Type type;
  const MetricDefinition& definition;
  LabelNames label_names{};  // In the order of the definition's dimensions. An empty name omits the label
  std::string_view unit;
  double scale = 1;  // Multiplies the definition's bytes, seconds or count
};

// Applies a row's label names and scale to the series of its definition.
class SeriesWriter {
 public:
  using Dimensions = std::initializer_list<std::string_view>;

  SeriesWriter(const MetricRow& row, const LabelConventions& conventions, MetricWriter& writer)
      : row_(row), conventions_(conventions), writer_(writer) {}

  const LabelConventions& get_conventions() const { return conventions_; }

  void add_series(double value, Dimensions dimensions = {});
  void add_series(const MetricWriter::Distribution& value, Dimensions dimensions);
  void add_series_if(bool is_known, double value, Dimensions dimensions = {});

 private:
  MetricWriter::LabelSpan make_labels(Dimensions dimensions);

  const MetricRow& row_;
  const LabelConventions& conventions_;
  MetricWriter& writer_;
  std::array<MetricWriter::Label, std::tuple_size_v<MetricRow::LabelNames>> labels_;
};

void write_rows(std::span<const MetricRow> rows, const LabelConventions& conventions, const v1::Measures& measures,
                MetricWriter& writer);

}  // namespace jvmwatch
