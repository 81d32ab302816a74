#include "exporters/mbeans/snapshot.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace jvmwatch {

namespace {

constexpr std::string_view kObjectNameLabel = "_objectname\xff";

}  // namespace

MbeanLayout::MbeanLayout(SeriesList series) : series_(std::move(series)) {
  std::map<std::string_view, std::vector<uint32_t>> indexes_by_name;
  for (uint32_t index = 0; index < series_.size(); ++index) indexes_by_name[series_[index]->name].push_back(index);
  for (auto& [name, indexes] : indexes_by_name) {
    families_.push_back({.name = std::string(name), .series_indexes = std::move(indexes)});
    finish_family(families_.back());
  }
}

void MbeanLayout::finish_family(Family& family) const {
  std::vector<uint32_t>& indexes = family.series_indexes;
  const MetricType type = series_[indexes[0]]->type;
  if (std::ranges::all_of(indexes, [&](uint32_t index) { return series_[index]->type == type; })) family.type = type;
  if (family.type == MetricType::kCounter) family.name += "_total";

  const auto get_labels = [&](uint32_t index) { return std::string_view(series_[index]->labels); };
  const auto get_identity = [&](uint32_t index) {
    return std::tie(series_[index]->labels, series_[index]->object_name);
  };
  std::ranges::stable_sort(indexes, {}, get_identity);
  const bool needs_object_names = std::ranges::adjacent_find(indexes, {}, get_labels) != indexes.end();
  // jmx_exporter fails the whole scrape for a duplicate that remains.
  indexes.erase(std::ranges::unique(indexes, {}, get_identity).begin(), indexes.end());

  family.help = series_[indexes[0]]->help;
  for (const uint32_t index : indexes) {
    const MbeanSeries& series = *series_[index];
    if (needs_object_names && !series.labels.contains(kObjectNameLabel)) {
      family.labels.append(kObjectNameLabel).append(series.object_name) += MbeanSeries::kLabelSeparator;
    }
    family.labels.append(series.labels) += MbeanSeries::kLabelSeparator;
  }
  family.labels.shrink_to_fit();
}

MbeanValuesBuilder::MbeanValuesBuilder(const MbeanValues* previous) {
  if (previous == nullptr) return;
  layout_ = previous->layout;
  values_.reserve(previous->values.size());
}

void MbeanValuesBuilder::discard_layout() {
  const auto first = layout_->get_series().begin();
  series_.assign(first, first + std::ssize(values_));
  layout_.reset();
}

void MbeanValuesBuilder::add_samples(const SampleList& samples) {
  for (const auto& [series, value] : samples.get_samples()) {
    const size_t index = values_.size();
    if (layout_ && (index == layout_->get_series().size() || layout_->get_series()[index] != series)) discard_layout();
    if (!layout_) series_.push_back(series);
    values_.push_back(value);
  }
}

MbeanValues MbeanValuesBuilder::take_values() {
  if (layout_ && layout_->get_series().size() != values_.size()) discard_layout();
  return {layout_ ? layout_ : std::make_shared<const MbeanLayout>(std::move(series_)), std::move(values_)};
}

}  // namespace jvmwatch
