#pragma once

#include <string>

#include "analysis/memory/sample_set.h"

namespace jvmwatch {

struct ClassPattern {
  std::string label;  // "com.acme.ScriptN by com.acme.ScriptLoader"
  std::vector<WeightedSample> samples;
};

// Finds classes that share a name pattern or a generator, and that dominate the most recently defined ones. They may be
// a minority of all classes, next to a large framework. Returns no samples if there are too few such classes.
ClassPattern find_generated_classes(const SampleSet& classes);

}  // namespace jvmwatch
