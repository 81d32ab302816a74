#include <gmock/gmock.h>

#include "analysis/heap/analysis.h"
#include "tests/unit/analysis/heap/graph_builder.h"

namespace jvmwatch::heap {
namespace {

// The package "app" is the application's, and "lib" a library's.
class HolderOwnership : public testing::Test {
 protected:
  HolderOwnership() {
    graph.names.origins.set_main_class("app.Main", "/app.jar");
    graph.stack = {"lib.Loader.load", "app.Api.export", "lib.Server.dispatch", "java.lang.Thread.run"};
  }

  ObjectId add_filled_list(size_t count, const std::string& type) {
    return graph.add_list(graph.add_objects(count, type, 1000));
  }

  v1::HeapHolder get_only_suspect() {
    const v1::HeapAnalysis analysis = analyze_heap(graph, {});
    EXPECT_EQ(analysis.suspects_size(), 1);
    return analysis.suspects().at(0);
  }

  TestGraph graph;
};

TEST_F(HolderOwnership, MergesWorkingSetsOfConcurrentRequests) {
  for (uint32_t thread = 0; thread < 20; ++thread) {
    graph.add_local(thread, 1, add_filled_list(50, "app.Row"));
    graph.add_local(thread, 0, graph.add_object("byte[]", 20'000));
  }
  const v1::HeapHolder holder = get_only_suspect();
  EXPECT_EQ(holder.threads(), 20);
  EXPECT_EQ(holder.instances(), 1000);
  EXPECT_EQ(holder.frames().at(holder.root_frame_index()).method(), "export");
}

TEST_F(HolderOwnership, CountsOneThreadIfOneRequestIsFarLargerThanTheOthers) {
  for (uint32_t thread = 0; thread < 20; ++thread)
    graph.add_local(thread, 1, add_filled_list(thread == 7 ? 5000 : 10, "app.Row"));
  const v1::HeapHolder holder = get_only_suspect();
  EXPECT_EQ(holder.threads(), 1);
  EXPECT_EQ(holder.path(0).thread(), "h");
}

TEST_F(HolderOwnership, OmitsThreadsForStateThatThreadsShare) {
  const ObjectId list = add_filled_list(100, "app.Row");
  graph.add_local(0, 1, list);
  graph.set_field(graph.add_local(1, 0, graph.add_object("lib.Worker")), "rows", list);
  const v1::HeapHolder holder = get_only_suspect();
  EXPECT_EQ(holder.threads(), 0);
  EXPECT_TRUE(holder.frames().empty());
}

TEST_F(HolderOwnership, NamesApplicationFrameAndIndexesOutermostFrame) {
  const ObjectId list = add_filled_list(100, "app.Row");
  for (const uint32_t depth : {0, 1, 2}) graph.add_local(0, depth, list);
  const v1::HeapHolder holder = get_only_suspect();
  EXPECT_EQ(holder.holder(), "local variable in app.Api.export on thread \"a\"");
  EXPECT_EQ(holder.root_frame_index(), 2);
}

TEST_F(HolderOwnership, RootsRegisteredObjectInItsFrameOnlyIfItIsCloseable) {
  graph.add_supertype("lib.Statement", "java.lang.AutoCloseable");
  const ObjectId statement = graph.add_local(0, 0, graph.add_object("lib.Statement"));
  const ObjectId service = graph.add_local(0, 1, graph.add_object("app.Service"));
  graph.set_field(statement, "rows", add_filled_list(200, "lib.Row"));
  graph.set_field(service, "events", add_filled_list(100, "app.Event"));
  graph.set_static_field("lib.Registry", "all", graph.add_list({statement, service}));
  const v1::HeapAnalysis analysis = analyze_heap(graph, {});
  ASSERT_EQ(analysis.suspects_size(), 2);
  EXPECT_EQ(analysis.suspects(0).threads(), 1);
  EXPECT_EQ(analysis.suspects(1).threads(), 0);
  EXPECT_EQ(analysis.suspects(1).holder(), "app.Service.events");
}

TEST_F(HolderOwnership, NamesFieldOfLibraryCacheInsteadOfLeafOrMapInternals) {
  graph.add_supertype("lib.BoundedMap", "java.util.Map");
  const ObjectId factory = graph.set_static_field("app.Main", "factory", graph.add_object("lib.Factory"));
  graph.set_field(factory, "name", graph.add_object("java.lang.String"));
  const ObjectId map = graph.set_field(factory, "plans", graph.add_object("lib.BoundedMap"));
  const ObjectId table = graph.set_field(map, "table", graph.add_object("lib.BoundedMap$Node[]"));
  for (const ObjectId node : graph.add_objects(40, "lib.BoundedMap$Node", 32)) {
    graph.add_edge(table, kElement, node);
    graph.set_field(node, "key", graph.add_object("lib.Key", 20'000));
    graph.set_field(graph.set_field(node, "value", graph.add_object("lib.Plan")), "tokens",
                    add_filled_list(200, "lib.Token"));
  }
  const v1::HeapHolder holder = get_only_suspect();
  EXPECT_EQ(holder.holder(), "static app.Main.factory > lib.Factory.plans");
  EXPECT_EQ(holder.path().rbegin()->text(), "lib.BoundedMap values");
  EXPECT_EQ(holder.instances(), 40);
  EXPECT_FALSE(holder.unbounded());
}

TEST_F(HolderOwnership, NamesInnerCollectionIfItIsLargerThanTheOuter) {
  const std::vector<ObjectId> topics = graph.add_objects(16, "app.Topic", 16);
  for (const ObjectId topic : topics) graph.set_field(topic, "events", add_filled_list(100, "app.Event"));
  graph.set_static_field("app.Main", "topics", graph.add_list(topics));
  const v1::HeapHolder holder = get_only_suspect();
  EXPECT_EQ(holder.holder(), "app.Topic.events");
  EXPECT_TRUE(holder.unbounded());
}

TEST_F(HolderOwnership, PrefersLocalVariableToJdkRegistryInLibraryField) {
  const ObjectId manager = graph.add_object("lib.Manager");
  graph.set_field(manager, "sessions", add_filled_list(100, "lib.Session"));
  graph.set_field(graph.add_local(0, 2, graph.add_object("lib.Server")), "manager", manager);
  const ObjectId server = graph.set_static_field("lib.Beans", "server", graph.add_object("com.sun.jmx.Server"));
  graph.set_field(graph.set_field(server, "repository", graph.add_object("com.sun.jmx.Repository")), "beans",
                  graph.add_list({manager}));
  EXPECT_EQ(get_only_suspect().path(0).name(), "lib.Server.dispatch");
}

TEST_F(HolderOwnership, MergesSecondIndexButNotCollectionThatRefersToEntries) {
  const std::vector<ObjectId> products = graph.add_objects(100, "app.Product", 1000);
  graph.set_static_field("app.Main", "catalog", graph.add_list(products));
  const ObjectId index = graph.set_field(graph.set_static_field("app.Main", "search", graph.add_object("app.Search")),
                                         "index", graph.add_list(products));
  graph.objects[graph.objects[index].edges[0].target].bytes = 15'000;
  const std::vector<ObjectId> orders = graph.add_objects(100, "app.Order", 500);
  for (size_t i = 0; i < orders.size(); ++i) graph.set_field(orders[i], "product", products[i]);
  graph.set_static_field("app.Main", "orders", graph.add_list(orders));
  const v1::HeapAnalysis analysis = analyze_heap(graph, {});
  ASSERT_EQ(analysis.suspects_size(), 2);
  EXPECT_EQ(analysis.suspects(0).holder(), "static app.Main.catalog");
  EXPECT_EQ(analysis.suspects(1).holder(), "static app.Main.orders");
}

TEST_F(HolderOwnership, KeepsHoldersSeparateIfOneIndexRefersToBoth) {
  std::vector<ObjectId> entries = graph.add_objects(100, "app.Product", 1000);
  const std::vector<ObjectId> orders = graph.add_objects(100, "app.Order", 500);
  graph.set_static_field("app.Main", "catalog", graph.add_list(entries));
  graph.set_static_field("app.Main", "orders", graph.add_list(orders));
  entries.append_range(orders);
  const ObjectId index = graph.add_list(entries);
  graph.objects[graph.objects[index].edges[0].target].bytes = 1000;
  graph.set_field(graph.set_static_field("app.Main", "search", graph.add_object("app.Search")), "index", index);
  EXPECT_EQ(analyze_heap(graph, {}).suspects_size(), 2);
}

TEST_F(HolderOwnership, SplitsLoadersBySoftReachability) {
  std::vector<ObjectId> entries;
  for (int i = 0; i < 10; ++i) {
    const ObjectId loader = graph.add_object("lib.ScriptLoader");
    graph.loaders.push_back({loader, false, {graph.names.add_type("Script" + std::to_string(i))}});
    entries.push_back(graph.add_object("lib.Entry"));
    graph.add_edge(entries.back(), i < 6 ? kSoftReferent : graph.names.add_field("lib.Entry", "loader", false), loader);
  }
  graph.set_static_field("lib.Scripts", "cache", graph.add_list(entries));
  const v1::HeapAnalysis analysis = analyze_heap(graph, {});
  ASSERT_EQ(analysis.loaders_size(), 2);
  EXPECT_EQ(analysis.loaders(0).loaders(), 6);
  EXPECT_TRUE(analysis.loaders(0).softly_reachable());
  EXPECT_FALSE(analysis.loaders(1).softly_reachable());
  EXPECT_EQ(analysis.loaders(1).holder(), "static lib.Scripts.cache");
}

TEST_F(HolderOwnership, ListsReachableSamplesBeyondTheGroupLimit) {
  for (int i = 0; i < 130; ++i) {
    graph.samples.emplace_back(
        graph.set_static_field("app.Main", "field" + std::to_string(i), graph.add_object("byte[]")));
  }
  graph.samples.emplace_back(graph.add_object("app.Garbage"));
  const v1::HeapAnalysis analysis = analyze_heap(graph, {});
  EXPECT_EQ(analysis.sample_groups_size(), 100);
  EXPECT_THAT(analysis.ungrouped_samples(), testing::AllOf(testing::SizeIs(30), testing::Each(testing::Lt(130))));
}

TEST_F(HolderOwnership, PadsOnlyObjectsOverHalfARegion) {
  graph.set_static_field("app.Main", "pages",
                         graph.add_list({graph.add_object("byte[]", 512), graph.add_object("byte[]", 520),
                                         graph.add_object("byte[]", 1024), graph.add_object("byte[]", 1040)}));
  const v1::HeapAnalysis analysis = analyze_heap(graph, {.region_bytes = 1024});
  EXPECT_EQ(analysis.region_padding().objects(), 3);
  EXPECT_EQ(analysis.region_padding().padding_bytes(), 504 + 1008);
  EXPECT_EQ(analysis.suspects(0).region_padding_bytes(), 504 + 1008);
}

}  // namespace
}  // namespace jvmwatch::heap
