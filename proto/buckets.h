#pragma once

#include <array>

// The histogram bucket bounds for measures.proto.
namespace jvmwatch {

// Upper bounds of the pause histogram, in seconds: from ZGC's tens of microseconds to a full collection's seconds.
inline constexpr std::array kPauseBounds{0.00003, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0};

// In seconds, as OpenTelemetry's conventions advise for jvm.gc.duration.
inline constexpr std::array kCollectionBounds{0.01, 0.1, 1.0, 10.0};

// Each fine bucket is 9% wider than the previous one. Prometheus calls this exponent the schema.
constexpr int kFineSchema = 3;
constexpr int kFineBucketsPerDoubling = 1 << kFineSchema;

}  // namespace jvmwatch
