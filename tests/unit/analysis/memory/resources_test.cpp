#include "analysis/memory/resources.h"

#include <gtest/gtest.h>

namespace jvmwatch {
namespace {

TEST(Resources, RegistersEveryEnumValue) {
  for (int value = v1::RESOURCE_HEAP; value <= v1::Resource_MAX; ++value) {
    const auto resource = static_cast<v1::Resource>(value);
    const v1::Resource expected = resource == v1::RESOURCE_ARRAY_SIZE ? v1::RESOURCE_HEAP : resource;
    EXPECT_EQ(get_resource_definition(resource).resource, expected);
  }
  EXPECT_EQ(get_resource_definition(v1::RESOURCE_UNKNOWN).resource, v1::RESOURCE_NATIVE);
}

}  // namespace
}  // namespace jvmwatch
