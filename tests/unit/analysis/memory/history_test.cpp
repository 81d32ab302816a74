#include "analysis/memory/history.h"

#include <gtest/gtest.h>

#include "tests/unit/analysis/memory/test_data.h"

namespace jvmwatch {
namespace {

TEST(History, ExcludesPausesFromMutatorTime) {
  History history;
  add_pause(history, 10s, 3s, v1::PAUSE_KIND_FULL, kMiB);
  add_pause(history, 20s, 2s, v1::PAUSE_KIND_YOUNG, kMiB);
  EXPECT_EQ(to_nanos(history.get_uptime()), to_nanos(22s));
  EXPECT_EQ(to_nanos(history.now()), to_nanos(17s));
  EXPECT_EQ(history.count_old_collections_since(MutatorTime(10s)), 1);
  EXPECT_EQ(history.count_old_collections_since(MutatorTime(11s)), 0);
}

TEST(History, RecordsSeriesOfEachRegisteredResource) {
  v1::Event event;
  v1::Sample& sample = *event.mutable_sample();
  sample.mutable_heap()->set_used(1);
  sample.add_pools()->set_role(v1::POOL_ROLE_METASPACE);
  sample.mutable_pools(0)->mutable_usage()->set_used(2);
  sample.add_buffer_pools()->set_name("direct");
  sample.mutable_buffer_pools(0)->set_capacity_bytes(3);
  sample.mutable_threads()->set_live(4);
  History history;
  history.add_event(event);
  EXPECT_EQ(history.get_series(v1::RESOURCE_HEAP).get_last_value(), 1);
  EXPECT_EQ(history.get_series(v1::RESOURCE_METASPACE).get_last_value(), 2);
  EXPECT_EQ(history.get_series(v1::RESOURCE_DIRECT_MEMORY).get_last_value(), 3);
  EXPECT_EQ(history.get_series(v1::RESOURCE_THREADS).get_last_value(), 4);
  EXPECT_TRUE(history.get_series(v1::RESOURCE_NATIVE).empty());
}

}  // namespace
}  // namespace jvmwatch
