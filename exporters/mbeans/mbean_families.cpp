#include "exporters/mbeans/mbean_families.h"

#include <set>

namespace jvmwatch {
namespace {

class SeriesNameCollector : public MetricWriter {
 public:
  using MetricWriter::MetricWriter;

  bool contains(const std::string& name) const { return names_.contains(name); }

 private:
  void write_family_header() override {
    names_.insert(get_family().name);
    if (get_family().type != Type::kSummary && get_family().type != Type::kHistogram) return;
    for (const char* suffix : {"_count", "_sum"}) names_.insert(get_family().name + suffix);
  }
  void write_number(LabelSpan /*labels*/, double /*value*/) override {}
  void write_distribution(LabelSpan /*labels*/, const Distribution& /*value*/) override {}

  std::set<std::string> names_;
};

void write_exporter_families(const MbeanSnapshot& snapshot, const v1::Run& run, MetricWriter& writer) {
  const MbeanValues* values = snapshot.values.get();
  writer.start_counter("jmx_config_reload_success_total", "Reloads of the MBean configuration.")
      .add_series(static_cast<double>(snapshot.reload_success_count));
  writer.start_counter("jmx_config_reload_failure_total", "Scrapes at which the MBean configuration was invalid.")
      .add_series(static_cast<double>(snapshot.reload_failure_count));
  writer.start_gauge("jmx_exporter_build_info", "The exporter of the MBean metrics.")
      .add_series(1, {{"name", "jvmwatch"}, {"version", run.agent_version()}});
  writer.start_gauge("jmx_scrape_error", "1 if some MBean values are missing because of an error.")
      .add_series(!snapshot.has_rules || (values != nullptr && values->has_error) ? 1 : 0);
  if (values == nullptr) return;
  writer.start_gauge("jmx_scrape_duration_seconds", "Duration of the last read of the MBeans.")
      .add_series(to_seconds(values->read_duration));
  writer.start_gauge("jmx_scrape_cached_beans", "MBean attributes that are read, with their matching rules cached.")
      .add_series(static_cast<double>(values->attribute_count));
}

// Consumes the labels of one series. An empty name ends them.
void take_labels(std::string_view& encoded, std::vector<MetricWriter::Label>& labels) {
  const auto take_field = [&] {
    const std::string_view field = encoded.substr(0, encoded.find(MbeanSeries::kLabelSeparator));
    encoded.remove_prefix(field.size() + 1);
    return field;
  };
  labels.clear();
  for (std::string_view name; !(name = take_field()).empty();) labels.emplace_back(name, take_field());
}

}  // namespace

void write_mbean_families(const MbeanSnapshot& snapshot, const v1::Run& run,
                          const std::function<void(MetricWriter&)>& write_builtin_families, MetricWriter& writer) {
  write_exporter_families(snapshot, run, writer);
  if (!snapshot.values) return;
  SeriesNameCollector reserved_names(run);
  write_builtin_families(reserved_names);
  write_exporter_families(snapshot, run, reserved_names);
  const MbeanLayout& layout = *snapshot.values->layout;
  std::vector<MetricWriter::Label> labels;
  for (const MbeanLayout::Family& family : layout.get_families()) {
    if (reserved_names.contains(family.name)) continue;
    writer.start_family(family.type, family.name, family.help);
    std::string_view encoded_labels = family.labels;
    for (const uint32_t index : family.series_indexes) {
      take_labels(encoded_labels, labels);
      const double value = snapshot.values->values[index];
      if (family.type == MetricType::kCounter && value < 0) continue;
      writer.add_series(value, MetricWriter::LabelSpan(labels));
    }
  }
}

}  // namespace jvmwatch
