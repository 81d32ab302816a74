#include <gmock/gmock.h>

#include <random>

#include "analysis/heap/analysis.h"
#include "analysis/heap/diff.h"
#include "exporters/text/heap_text.h"
#include "tests/unit/analysis/heap/graph_builder.h"

namespace jvmwatch::heap {
namespace {

using testing::ElementsAre;

std::vector<std::string> get_holder_names(const v1::HeapAnalysis& analysis) {
  std::vector<std::string> names;
  for (const v1::HeapHolder& suspect : analysis.suspects()) names.push_back(suspect.holder());
  return names;
}

TEST(HeapHolders, ReportsEachCollectionOfOneObjectSeparately) {
  TestGraph graph;
  const ObjectId service = graph.set_static_field("app.Main", "service", graph.add_object("app.Service"));
  graph.set_field(service, "small", graph.add_list(graph.add_objects(100, "app.A", 100)));
  graph.set_field(service, "large", graph.add_list(graph.add_objects(200, "app.B", 100)));
  EXPECT_THAT(get_holder_names(analyze_heap(graph, {})), ElementsAre("app.Service.large", "app.Service.small"));
}

TEST(HeapHolders, MergesNestedCollectionsIntoOneSuspect) {
  TestGraph graph;
  const std::vector<ObjectId> sessions = graph.add_objects(500, "app.Session", 100);
  for (const ObjectId session : sessions) {
    graph.set_field(session, "items", graph.add_list(graph.add_objects(5, "app.Item", 100)));
  }
  graph.set_static_field("app.Main", "sessions", graph.add_list(sessions));
  const v1::HeapAnalysis analysis = analyze_heap(graph, {});
  ASSERT_THAT(get_holder_names(analysis), ElementsAre("static app.Main.sessions"));
  EXPECT_EQ(analysis.suspects(0).class_name(), "app.Session");
  EXPECT_EQ(analysis.suspects(0).retained_objects(), analysis.objects() - 1);
}

TEST(HeapHolders, GroupsSamplesUnderOutlierInRegistry) {
  TestGraph graph;
  std::vector<ObjectId> services = graph.add_objects(300, "app.Other", 1000);
  const std::vector<ObjectId> events = graph.add_objects(50, "app.Event", 100);
  services.push_back(graph.add_object("app.Audit"));
  graph.set_field(services.back(), "events", graph.add_list(events));
  graph.set_static_field("app.Main", "registry", graph.add_list(services));
  graph.samples = {events[1], std::nullopt, services[0], graph.add_object("app.Garbage"), events[2]};

  const v1::HeapAnalysis analysis = analyze_heap(graph, {});
  ASSERT_EQ(analysis.sample_groups_size(), 2);
  EXPECT_EQ(analysis.sample_groups(0).holder().holder(), "app.Audit.events");
  EXPECT_THAT(analysis.sample_groups(0).samples(), ElementsAre(0, 4));
  EXPECT_EQ(analysis.sample_groups(1).holder().holder(), "static app.Main.registry");
  EXPECT_THAT(analysis.sample_groups(1).samples(), ElementsAre(2));
}

TEST(HeapHolders, PrefersStaticFieldToLocalAndSkipsLibraryFields) {
  TestGraph graph;
  const ObjectId cache = graph.add_object("com.google.common.cache.LocalCache");
  graph.roots.push_back({cache, graph.names.add_root(v1::PathStep::STACK_LOCAL, "app.Main.run", "main")});
  graph.set_field(graph.set_static_field("app.Main", "prices", graph.add_object("app.Prices")), "byDay", cache);
  graph.add_supertype("com.google.common.cache.LocalCache", "java.util.AbstractMap");
  graph.set_field(cache, "segments", graph.add_list(graph.add_objects(100, "app.Price", 100)));
  const v1::HeapAnalysis analysis = analyze_heap(graph, {});
  EXPECT_EQ(analysis.suspects(0).holder(), "app.Prices.byDay");
  EXPECT_EQ(analysis.suspects(0).path(0).text(), "static app.Main.prices");
}

TEST(HeapHolders, FoldsLinkedListIntoOneStepAndEscapesNames) {
  TestGraph graph;
  ObjectId last = graph.set_static_field("app.Main", "first\x1b", graph.add_object("app.Link"));
  for (int i = 1; i < 5000; ++i) last = graph.set_field(last, "next", graph.add_object("app.Link"));
  EXPECT_EQ(format_holder_path(analyze_heap(graph, {}).suspects(0).path(), "by "),
            "by static app.Main.first\\u001b -> 5,000 x app.Link (linked to each other)\n");
}

TEST(HeapHolders, NamesQueueByApplicationFieldInsteadOfWorkerThread) {
  TestGraph graph;
  const ObjectId executor = graph.add_object("java.util.concurrent.ThreadPoolExecutor");
  graph.set_field(executor, "workQueue", graph.add_list(graph.add_objects(100, "app.Task", 100)));
  graph.roots.push_back({graph.add_object("java.lang.Thread"), graph.names.add_root(v1::PathStep::THREAD, "worker")});
  graph.set_field(graph.roots.back().object, "target", executor);
  const ObjectId service = graph.add_object("app.Service");
  graph.set_field(service, "executor", executor);
  graph.set_static_field("app.Main", "services", graph.add_list({service, service}));
  EXPECT_THAT(get_holder_names(analyze_heap(graph, {})), ElementsAre("app.Service.executor"));
}

TEST(HeapHolders, FoldsPolymorphicTreeIntoOneSuspectAndKeepsOthers) {
  TestGraph graph;
  std::mt19937 random(1);
  const ObjectId root = graph.set_static_field("app.Main", "syntax", graph.add_object("app.Node0"));
  for (ObjectId i = 1; i < 30'000; ++i) {
    const LabelId field = graph.names.add_field("app.Node", "child" + std::to_string(i % 3), false);
    graph.add_edge(i <= 3 ? root : root + 1 + (i - 1) / 3, field,
                   graph.add_object("app.Node" + std::to_string(random() % 8)));
  }
  graph.set_static_field("app.Main", "events", graph.add_list(graph.add_objects(1000, "app.Event", 100)));
  const v1::HeapAnalysis analysis = analyze_heap(graph, {});
  ASSERT_THAT(get_holder_names(analysis), ElementsAre("static app.Main.syntax", "static app.Main.events"));
  EXPECT_GT(analysis.suspects(0).retained_objects(), 29'000);
}

TEST(HeapHolders, RanksGrowthByChangeInsteadOfSize) {
  const auto analyze_with = [](size_t events, size_t jobs) {
    TestGraph graph;
    graph.set_static_field("app.Main", "catalog", graph.add_list(graph.add_objects(1000, "app.Product", 1000)));
    graph.set_static_field("app.Main", "events", graph.add_list(graph.add_objects(events, "app.Event", 100)));
    graph.set_static_field("app.Main", "jobs", graph.add_list(graph.add_objects(jobs, "app.Job", 100)));
    return analyze_heap(graph, {});
  };
  v1::HeapAnalysis later = analyze_with(300, 20);
  add_growth(analyze_with(100, 50), later);
  ASSERT_EQ(later.growth_size(), 2);
  EXPECT_EQ(later.growth(0).holder(), "static app.Main.events");
  EXPECT_EQ(later.growth(0).growth_bytes(), 20'000);
  EXPECT_EQ(later.growth(1).growth_instances(), -30);
}

}  // namespace
}  // namespace jvmwatch::heap
