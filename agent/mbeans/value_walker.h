#pragma once

#include <functional>

#include "agent/mbeans/java_calls.h"
#include "exporters/mbeans/attribute_matcher.h"

namespace jvmwatch {

enum class ValueShape { kEmpty, kScalar, kNested, kUnsupported };

// `depth` is 0 for the attribute's own value.
using ScalarVisitor = std::function<void(const AttributePath& path, const ScalarValue& value, int depth)>;

// Calls `visit` for `value`, or for each scalar within it if it is composite or tabular, as jmx_exporter does.
ValueShape walk_value(const JavaCalls& java, const AttributePath& path, jobject value, const ScalarVisitor& visit);

}  // namespace jvmwatch
