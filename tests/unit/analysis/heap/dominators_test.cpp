#include <gtest/gtest.h>

#include <map>
#include <random>

#include "analysis/heap/analysis.h"
#include "tests/unit/analysis/heap/graph_builder.h"

namespace jvmwatch::heap {
namespace {

using RetainedBytes = std::map<std::string, uint64_t>;

// The reference implementation: computes each object's reachability, then what becomes unreachable without it.
class NaiveDominators {
 public:
  explicit NaiveDominators(const TestGraph& graph) : graph_(graph), reachability_(graph.objects.size(), kUnreachable) {
    std::vector<std::pair<ObjectId, int>> stack;
    stack.reserve(graph.roots.size());
    for (const Root& root : graph.roots) stack.emplace_back(root.object, 0);
    while (!stack.empty()) {
      const auto [object, reachability] = stack.back();
      stack.pop_back();
      if (reachability >= reachability_[object]) continue;
      reachability_[object] = reachability;
      for (const Edge& edge : graph.objects[object].edges) {
        stack.emplace_back(edge.target, propagate_reachability(object, edge));
      }
    }
  }

  RetainedBytes get_retained_by_class() const {
    std::map<TypeId, std::vector<bool>> dominated;
    for (ObjectId removed = 0; removed < reachability_.size(); ++removed) {
      if (reachability_[removed] == kUnreachable) continue;
      const std::vector<bool> kept = find_reachable_without(removed);
      std::vector<bool>& dominated_by_class = dominated[graph_.objects[removed].type];
      dominated_by_class.resize(kept.size());
      for (ObjectId object = 0; object < kept.size(); ++object) {
        if (!kept[object] && reachability_[object] != kUnreachable) dominated_by_class[object] = true;
      }
    }
    RetainedBytes result;
    for (const auto& [type, objects] : dominated) {
      for (ObjectId object = 0; object < objects.size(); ++object) {
        result[graph_.names.get_type_name(type)] += objects[object] ? graph_.objects[object].bytes : 0;
      }
    }
    return result;
  }

 private:
  static constexpr int kUnreachable = 3;

  int propagate_reachability(ObjectId source, const Edge& edge) const {
    const int edge_reachability = edge.label == kWeakReferent ? kUnreachable
                                  : edge.label < kElement     ? static_cast<int>(edge.label)
                                                              : 0;
    return std::max(reachability_[source], edge_reachability);
  }

  std::vector<bool> find_reachable_without(ObjectId removed) const {
    std::vector<bool> seen(reachability_.size());
    std::vector<ObjectId> stack;
    stack.reserve(graph_.roots.size());
    for (const Root& root : graph_.roots) stack.push_back(root.object);
    while (!stack.empty()) {
      const ObjectId object = stack.back();
      stack.pop_back();
      if (object == removed || seen[object]) continue;
      seen[object] = true;
      for (const Edge& edge : graph_.objects[object].edges) {
        if (propagate_reachability(object, edge) == reachability_[edge.target]) stack.push_back(edge.target);
      }
    }
    return seen;
  }

  const TestGraph& graph_;
  std::vector<int> reachability_;
};

RetainedBytes get_retained_by_class(const v1::HeapAnalysis& analysis) {
  RetainedBytes result;
  for (const v1::HeapClass& type : analysis.classes()) result[type.name()] = type.retained_bytes();
  return result;
}

// A wide or deep tree with extra edges. With one class for each object, equal retained sizes imply equal dominators.
void fill_random_graph(TestGraph& graph, std::mt19937& random, size_t size) {
  const size_t classes = random() % 2 == 0 ? size : 1 + random() % 6;
  const size_t max_parent_distance = random() % 2 == 0 ? size : 1 + random() % 4;
  const bool has_references = random() % 3 == 0;
  const LabelId field = graph.names.add_field("Any", "field", false);
  const auto label = [&] { return has_references && random() % 8 == 0 ? random() % kElement : field; };
  for (size_t i = 0; i < size; ++i) {
    graph.add_object("C" + std::to_string(i % classes), 8 * (1 + random() % 1000));
    if (i > 0) graph.add_edge(i - 1 - random() % std::min(i, max_parent_distance), label(), i);
  }
  for (size_t extra = random() % (size << random() % 3 >> random() % 4 | 1); extra > 0; --extra) {
    const size_t from = random() % size;
    graph.add_edge(from, label(), random() % 2 == 0 ? random() % size : (from + random() % 8) % size);
  }
  graph.roots.push_back({0, kJniGlobal});
  for (size_t remaining = random() % 3; remaining > 0; --remaining) {
    graph.roots.push_back({random() % size, kJniGlobal});
  }
}

TEST(HeapDominators, MatchesNaiveAlgorithmOnRandomGraphs) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    TestGraph graph;
    fill_random_graph(graph, random, seed == 0 ? 300 : 2 + seed % 40);
    const v1::HeapAnalysis analysis = analyze_heap(graph, {{1 + seed % 2}});
    ASSERT_EQ(get_retained_by_class(analysis), NaiveDominators(graph).get_retained_by_class()) << "seed " << seed;
    ASSERT_EQ(analysis.dominators().retained_bytes(), analysis.bytes()) << "seed " << seed;
  }
}

TEST(HeapDominators, MatchesNaiveAlgorithmAcrossArraySlices) {
  for (unsigned seed = 0; seed < 3; ++seed) {
    std::mt19937 random(seed);
    TestGraph graph;
    fill_random_graph(graph, random, 40);
    const ObjectId array = graph.set_field(random() % 40, "array", graph.add_object("Any[]"));
    const std::vector<ObjectId> elements = graph.add_objects(30, "Element", 24);
    for (size_t i = 0; i < 3 * kSliceLength; ++i) {
      graph.add_edge(array, kElement, i % 100 == 0 ? elements[i / 103] : array);
    }
    for (const ObjectId element : elements) graph.set_field(element, "other", elements[0] + random() % 30);
    graph.set_field(elements[random() % 30], "back", random() % 40);
    ASSERT_EQ(get_retained_by_class(analyze_heap(graph, {{2}})), NaiveDominators(graph).get_retained_by_class())
        << "seed " << seed;
  }
}

TEST(HeapDominators, ResultIsIndependentOfWorkerCount) {
  std::mt19937 random(1);
  TestGraph graph;
  const std::vector<ObjectId> elements = graph.add_objects(30'000, "Element", 24);
  for (const ObjectId element : elements) {
    const ObjectId part = graph.set_field(element, "part", graph.add_object("Part" + std::to_string(random() % 5)));
    if (random() % 4 == 0) graph.set_field(part, "other", random() % part);
  }
  graph.set_static_field("App", "elements", graph.add_list(elements));
  const v1::HeapAnalysis single_threaded = analyze_heap(graph, {{1}});
  const v1::HeapAnalysis multi_threaded = analyze_heap(graph, {{3}});
  EXPECT_EQ(get_retained_by_class(multi_threaded), get_retained_by_class(single_threaded));
  EXPECT_EQ(multi_threaded.suspects(0).SerializeAsString(), single_threaded.suspects(0).SerializeAsString());
}

TEST(HeapDominators, CutsInLongChainDoNotAffectPreferredPath) {
  TestGraph graph;
  const ObjectId payload = graph.add_object("Payload", 1'000'000);
  ObjectId link = graph.set_static_field("App", "chain", graph.add_object("Link"));
  for (int i = 0; i < 2000; ++i) link = graph.set_field(link, "next", graph.add_object("Link"));
  graph.set_field(link, "payload", payload);
  // This path has one more join node.
  const ObjectId shared = graph.set_static_field("App", "first", graph.add_object("Shared"));
  graph.set_static_field("App", "second", shared);
  graph.set_field(shared, "payload", payload);
  EXPECT_TRUE(analyze_heap(graph, {}).suspects(0).holder().starts_with("static App.chain"));
}

TEST(HeapDominators, FindsHolderAndMarksResultApproximateWhenOverBudget) {
  TestGraph graph;
  const std::vector<ObjectId> elements = graph.add_objects(3000, "Element", 100);
  for (const ObjectId element : elements) graph.set_field(element, "peer", elements[element * 7 % elements.size()]);
  graph.set_static_field("App", "elements", graph.add_list(elements));
  graph.samples = {elements[5]};
  const v1::HeapAnalysis analysis = analyze_heap(graph, {.dominator_budget_bytes = 1000});
  EXPECT_TRUE(analysis.approximate());
  EXPECT_EQ(analysis.notes_size(), 1);
  EXPECT_FALSE(analysis.classes(0).has_retained_bytes());
  EXPECT_EQ(analysis.suspects(0).holder(), "static App.elements");
  EXPECT_EQ(analysis.suspects(0).retained_objects(), 3002);
  EXPECT_EQ(analysis.sample_groups(0).holder().holder(), "static App.elements");
}

}  // namespace
}  // namespace jvmwatch::heap
