#pragma once

#include "exporters/metrics/metric_writer.h"
#include "exporters/metrics/naming_scheme_id.h"

namespace jvmwatch {

// The standard JVM families, as the exporter that `naming_scheme` selects exposes them to Prometheus.
void write_standard_families(const v1::Measures& measures, NamingScheme naming_scheme, MetricWriter& writer);

// OpenTelemetry's JVM semantic conventions, with their OTLP names.
void write_otlp_families(const v1::Measures& measures, MetricWriter& writer);

// Whether the standard families use Measures.load, which is otherwise not collected.
constexpr bool has_load_metrics(NamingScheme naming_scheme) {
  return naming_scheme == NamingScheme::kMicrometer || naming_scheme == NamingScheme::kOtel;
}

// The jvmwatch_* families, which are the same under every naming scheme: values that are unavailable to an exporter
// written in Java, and those that the dashboards and alerts use.
void write_jvmwatch_families(const v1::Measures& measures, MetricWriter& writer);

}  // namespace jvmwatch
