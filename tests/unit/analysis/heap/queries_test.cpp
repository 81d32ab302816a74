#include <gmock/gmock.h>

#include <map>
#include <numeric>
#include <random>
#include <set>

#include "analysis/heap/queries/class_pattern.h"
#include "analysis/heap/queries/query_heap.h"
#include "tests/unit/analysis/heap/graph_builder.h"

namespace jvmwatch::heap {
namespace {

using ObjectSet = std::set<ObjectId>;

// The reference implementation of all queries: what `starts` lead to, without entering `barriers`.
ObjectSet search_objects(const TestGraph& graph, std::vector<ObjectId> starts, const ObjectSet& barriers = {},
                         bool follows_weak_edges = false) {
  ObjectSet reached;
  while (!starts.empty()) {
    const ObjectId object = starts.back();
    starts.pop_back();
    if (barriers.contains(object) || !reached.insert(object).second) continue;
    for (const Edge& edge : graph.objects[object].edges) {
      if (follows_weak_edges || edge.label != kWeakReferent) starts.push_back(edge.target);
    }
  }
  return reached;
}

int64_t sum_bytes_without(const TestGraph& graph, const ObjectSet& objects, const ObjectSet& excluded) {
  int64_t bytes = 0;
  for (const ObjectId object : objects) bytes += excluded.contains(object) ? 0 : graph.objects[object].bytes;
  return bytes;
}

std::vector<ObjectId> list_root_objects(const TestGraph& graph, const auto& is_included) {
  std::vector<ObjectId> objects;
  for (const Root& root : graph.roots) {
    if (is_included(root)) objects.push_back(root.object);
  }
  return objects;
}

// A forest with extra edges, garbage and weak references. A large graph also has an array that is scanned in slices.
void fill_query_graph(TestGraph& graph, std::mt19937& random, size_t size) {
  const size_t class_count = 1 + random() % 8;
  const size_t max_parent_distance = random() % 2 == 0 ? size : 1 + random() % 4;
  const auto add_random_edge = [&](ObjectId from, ObjectId to) {
    if (random() % 40 == 0) return graph.add_edge(from, kWeakReferent, to);
    graph.set_field(from, "f" + std::to_string(random() % 3), to);
  };
  for (size_t i = 0; i < size; ++i) {
    graph.add_object("app.C" + std::to_string(random() % class_count), 8 * (1 + random() % 1000));
    if (i > 0 && random() % 16 != 0) add_random_edge(i - 1 - random() % std::min(i, max_parent_distance), i);
  }
  for (size_t extra = random() % size >> random() % 4; extra > 0; --extra) {
    const ObjectId from = random() % size;
    add_random_edge(from, random() % size);
  }
  if (size > kSliceLength) {
    const ObjectId array = graph.set_field(0, "array", graph.add_object("app.C0[]"));
    for (size_t i = 0; i < size; ++i) graph.add_edge(array, kElement, random() % size);
  }
  graph.roots.push_back({random() % 2 == 0 ? 0 : random() % size, kJniGlobal});
}

size_t choose_graph_size(unsigned seed, std::mt19937& random) { return seed == 1 ? 30'000 : 2 + random() % 150; }

TEST(HeapQueries, RetainedSetAndGarbageMatchBruteForceOnRandomGraphs) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    TestGraph graph;
    fill_query_graph(graph, random, choose_graph_size(seed, random));
    graph.roots.push_back({0, kJniGlobal});
    graph.object_count = graph.objects.size();
    AnalysisOptions options{{1 + seed % 2}};
    options.query.set_class_pattern("app.C0*");
    options.query.set_unreachable(true);
    const v1::HeapAnalysis analysis = query_heap(graph, options);

    ObjectSet all, instances;
    for (ObjectId object = 0; object < graph.objects.size(); ++object) {
      all.insert(object);
      if (graph.names.get_type_name(graph.objects[object].type).starts_with("app.C0")) instances.insert(object);
    }
    const std::vector<ObjectId> roots = list_root_objects(graph, [](const Root&) { return true; });
    const v1::ClassSelection& selection = analysis.selection();
    ASSERT_EQ(analysis.unreachable_bytes(), sum_bytes_without(graph, all, search_objects(graph, roots, {}, true)));
    ASSERT_EQ(selection.retained_bytes(),
              sum_bytes_without(graph, search_objects(graph, roots), search_objects(graph, roots, instances)));
    int64_t field_bytes = 0;
    for (const v1::RetainedField& field : selection.fields()) field_bytes += field.retained_bytes();
    ASSERT_EQ(selection.shallow_bytes() + field_bytes, selection.retained_bytes());
    int64_t instance_count = 0;
    for (const v1::Referrer& referrer : analysis.referrers()) {
      instance_count += referrer.instances();
      ASSERT_LE(referrer.retained_bytes(), selection.retained_bytes());
    }
    ASSERT_TRUE(instance_count == selection.instances() || analysis.referrers_size() == 200);
  }
}

TEST(HeapQueries, ThreadsAndFramesMatchBruteForceOnRandomGraphs) {
  constexpr uint32_t kThreadCount = 3;
  constexpr uint32_t kFrameCount = 3;
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    TestGraph graph;
    const size_t size = choose_graph_size(seed, random);
    fill_query_graph(graph, random, size);
    graph.stack = {"app.A.inner", "app.A.middle", "app.A.outer"};
    ObjectSet thread_objects;
    for (uint32_t thread = 0; thread < kThreadCount; ++thread) {
      const ObjectId object = *thread_objects.insert(graph.add_object("java.lang.Thread")).first;
      graph.set_field(object, "target", random() % size);
      graph.set_field(random() % size, "thread", object);
      graph.roots.push_back({object, graph.names.add_root(v1::PathStep::THREAD, "thread"), thread});
      for (uint32_t depth = 0; depth < kFrameCount; ++depth) graph.add_local(thread, depth, random() % size);
    }
    // What the roots lead to. A Thread object belongs only to its own root.
    const auto search_from = [&](const auto& is_included) {
      std::vector<ObjectId> starts = list_root_objects(graph, is_included);
      ObjectSet barriers = thread_objects;
      for (const ObjectId object : starts) barriers.erase(object);
      return search_objects(graph, starts, barriers);
    };
    std::map<std::string, std::vector<int64_t>> expected;  // The frames, and then the Thread object
    for (uint32_t thread = 0; thread < kThreadCount; ++thread) {
      const auto get_level = [&](const Root& root) {
        return root.thread != thread                  ? kFrameCount + 1
               : thread_objects.contains(root.object) ? kFrameCount
                                                      : root.depth;
      };
      for (uint32_t level = 0; level <= kFrameCount; ++level) {
        expected[graph.read_thread_name(thread)].push_back(
            sum_bytes_without(graph, search_from([&](const Root& root) { return get_level(root) >= level; }),
                              search_from([&](const Root& root) { return get_level(root) > level; })));
      }
    }

    AnalysisOptions options{{1 + seed % 2}};
    options.query.set_threads(true);
    const v1::HeapAnalysis analysis = query_heap(graph, options);
    std::map<std::string, std::vector<int64_t>> actual;
    for (const v1::HeapThread& thread : analysis.threads()) {
      std::vector<int64_t>& sizes = actual[thread.name()];
      for (const v1::StackFrame& frame : thread.frames()) sizes.push_back(frame.retained_bytes());
      sizes.push_back(thread.thread_object_bytes());
      ASSERT_EQ(std::reduce(sizes.begin(), sizes.end()), thread.retained_bytes());
    }
    ASSERT_EQ(actual, expected);
  }
}

ObjectId add_byte_array(TestGraph& graph, const std::string& contents) {
  const ObjectId array = graph.add_object("byte[]", 16 + contents.size());
  graph.objects[array].value = contents.size();
  graph.objects[array].contents = contents;
  return array;
}

ObjectId add_java_string(TestGraph& graph, ObjectId array, uint64_t coder = 0) {
  const ObjectId string = graph.add_object("java.lang.String", 24);
  graph.objects[string].value = coder;
  graph.set_field(string, "value", array);
  return string;
}

v1::HeapAnalysis query_waste(TestGraph& graph, unsigned worker_count = 1) {
  AnalysisOptions options{{worker_count}};
  options.query.set_waste(true);
  return query_heap(graph, options);
}

TEST(HeapQueries, DuplicatesMatchBruteForceOnRandomValues) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    TestGraph graph;
    std::vector<ObjectId> elements;
    std::map<std::pair<std::string, uint64_t>, ObjectId> string_arrays;
    std::set<std::string> array_values;
    std::map<v1::Waste::Kind, int64_t> expected;
    for (size_t i = 0; i < (seed == 1 ? 30'000 : 300); ++i) {
      // Long values differ only after the prefix that is hashed first.
      const bool is_long = i < 300 && random() % 20 == 0;
      const std::string value = std::string(is_long ? kHashedPrefixBytes : 0, 'x') + std::to_string(random() % 12);
      const auto array_bytes = static_cast<int64_t>(16 + value.size());
      if (random() % 3 == 0) {
        elements.push_back(add_byte_array(graph, value));
        if (!array_values.insert(value).second) expected[v1::Waste::WASTE_DUPLICATE_ARRAYS] += array_bytes;
        continue;
      }
      const uint64_t coder = random() % 2;
      const auto [entry, is_new] = string_arrays.try_emplace({value, coder});
      const bool shares_array = !is_new && random() % 3 == 0;
      if (!shares_array) entry->second = add_byte_array(graph, value);
      elements.push_back(add_java_string(graph, entry->second, coder));
      if (!is_new) expected[v1::Waste::WASTE_DUPLICATE_STRINGS] += 24 + (shares_array ? 0 : array_bytes);
    }
    const ObjectId array = graph.set_static_field("app.Store", "values", graph.add_object("java.lang.Object[]"));
    for (const ObjectId element : elements) graph.add_edge(array, kElement, element);

    const v1::HeapAnalysis analysis = query_waste(graph, 1 + seed % 2);
    std::map<v1::Waste::Kind, int64_t> actual;
    for (const v1::Waste& waste : analysis.waste()) {
      ASSERT_EQ(waste.holder(), "static app.Store.values");
      actual[waste.kind()] = waste.wasted_bytes();
    }
    ASSERT_EQ(actual, expected);
  }
}

TEST(HeapQueries, RedactedStringsAreNotDuplicates) {
  TestGraph graph;
  for (const char* field : {"first", "second"}) {
    graph.set_static_field("java.lang.System", field, add_java_string(graph, add_byte_array(graph, {0, 0, 0})));
  }
  const v1::HeapAnalysis analysis = query_waste(graph);
  EXPECT_TRUE(analysis.waste().empty());
  EXPECT_THAT(analysis.notes(), testing::ElementsAre(testing::HasSubstr("redacted")));
}

TEST(HeapQueries, ApproximateAnalysisLeavesQueriesUnanswered) {
  TestGraph graph;
  graph.set_static_field("app.Store", "values", graph.add_object("app.Value"));
  AnalysisOptions options{.dominator_budget_bytes = 0};
  options.query.set_class_pattern("app.Value");
  options.query.set_index(true);
  const v1::HeapAnalysis analysis = query_heap(graph, options);
  EXPECT_EQ(analysis.query().class_pattern(), "");
  EXPECT_EQ(analysis.index().dominators_size(), 2);
}

TEST(HeapQueries, ClassPatternPrefersExactNames) {
  NameTable names;
  for (const char* name : {"a.Item", "a.item", "b.Cart$Item", "byte[]", "a.Item[]"}) names.add_type(name);
  const auto match_names = [&](std::string_view pattern) {
    std::string text;
    for (const TypeId type : match_classes(names, pattern)) text += names.get_type_name(type) + ' ';
    return text;
  };
  EXPECT_EQ(match_names(" a.Item\r\n"), "a.Item ");
  EXPECT_EQ(match_names("A/ITEM"), "a.Item a.item ");
  EXPECT_EQ(match_names("b.Cart.Item"), "b.Cart$Item ");
  EXPECT_EQ(match_names("Item"), "a.Item a.item b.Cart$Item ");
  EXPECT_EQ(match_names("*[]"), "byte[] a.Item[] ");
  EXPECT_EQ(match_names("[B"), "byte[] ");
  EXPECT_EQ(match_names("a.?tem"), "a.Item a.item ");
  EXPECT_EQ(match_names("tem"), "");
}

}  // namespace
}  // namespace jvmwatch::heap
