#include "agent/metrics/class_table.h"

#include <gtest/gtest.h>

#include <format>

namespace jvmwatch {
namespace {

v1::ClassLoad make_class_load(const std::string& name, const std::string& loader) {
  v1::ClassLoad load;
  load.set_name(name);
  load.set_loader(loader);
  return load;
}

TEST(ClassTable, DetectsDuplicateLoadAndSetsLoaderOnUnload) {
  ClassTable table;
  EXPECT_TRUE(table.add_class(make_class_load("a.B", "Webapp"), 7));
  EXPECT_TRUE(table.add_class(make_class_load("a.B", "bootstrap"), 0));
  EXPECT_FALSE(table.add_class(make_class_load("a.B", "Webapp"), 7));
  v1::ClassUnload unload;
  unload.set_name("a.B");
  table.remove_class(unload);
  EXPECT_EQ(unload.loader(), "Webapp");
  EXPECT_EQ(table.get_counts_by_loader()[0].name(), "bootstrap");
  EXPECT_EQ(table.get_counts_by_loader()[1].count(), 0);
}

TEST(ClassTable, BoundsLabelCountAndPreservesTotal) {
  ClassTable table;
  for (int i = 0; i < 1000; ++i) table.add_class(make_class_load("a.B", std::format("Loader{}", i)), i);
  int64_t total = 0;
  for (const v1::NamedCount& loader : table.get_counts_by_loader()) total += loader.count();
  EXPECT_EQ(total, 1000);
  EXPECT_EQ(table.get_counts_by_loader().size(), 13);
}

}  // namespace
}  // namespace jvmwatch
