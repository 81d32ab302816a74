#include "analysis/memory/resources.h"

#include <algorithm>
#include <array>

namespace jvmwatch {

// One line for each ResourceDefinition. The heap must be first.
#define JVMWATCH_FOR_EACH_RESOURCE(X) \
  X(kHeapResource)                    \
  X(kMetaspaceResource)               \
  X(kClassSpaceResource)              \
  X(kDirectMemoryResource)            \
  X(kThreadResource)                  \
  X(kDescriptorResource)              \
  X(kMappingResource)                 \
  X(kCodeCacheResource)               \
  X(kNativeMemoryResource)

#define JVMWATCH_DECLARE_RESOURCE(name) extern const ResourceDefinition name;
JVMWATCH_FOR_EACH_RESOURCE(JVMWATCH_DECLARE_RESOURCE)

std::span<const ResourceDefinition* const> get_resource_definitions() {
#define JVMWATCH_LIST_RESOURCE(name) &(name),
  static constexpr std::array kDefinitions{JVMWATCH_FOR_EACH_RESOURCE(JVMWATCH_LIST_RESOURCE)};
  return kDefinitions;
}

const ResourceDefinition& get_resource_definition(v1::Resource resource) {
  if (resource == v1::RESOURCE_ARRAY_SIZE) return kHeapResource;
  const auto definitions = get_resource_definitions();
  const auto found = std::ranges::find(definitions, resource, &ResourceDefinition::resource);
  return found == definitions.end() ? kNativeMemoryResource : **found;
}

}  // namespace jvmwatch
