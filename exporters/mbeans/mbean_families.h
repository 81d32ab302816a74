#pragma once

#include <functional>

#include "exporters/mbeans/snapshot.h"
#include "exporters/metrics/metric_writer.h"

namespace jvmwatch {

// Writes the families of the MBeans and jmx_exporter's own jmx_* families. `write_builtin_families` repeats the rest of
// the output: a family with one of those names is omitted, because a duplicate would fail the whole scrape.
void write_mbean_families(const MbeanSnapshot& snapshot, const v1::Run& run,
                          const std::function<void(MetricWriter&)>& write_builtin_families, MetricWriter& writer);

}  // namespace jvmwatch
