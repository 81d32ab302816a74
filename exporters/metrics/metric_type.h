#pragma once

namespace jvmwatch {

// An up-down counter is OpenTelemetry's term for a gauge whose series can be summed.
enum class MetricType { kGauge, kUpDownCounter, kCounter, kSummary, kHistogram, kUntyped };

}  // namespace jvmwatch
