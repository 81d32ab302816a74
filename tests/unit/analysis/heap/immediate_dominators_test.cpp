#include "analysis/heap/immediate_dominators.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "analysis/heap/semi_nca.h"

namespace jvmwatch::heap {
namespace {

using Successors = std::vector<std::vector<NodeId>>;

// The tree edges are those of a breadth-first search.
Links encode_links(const Successors& successors) {
  Links links(successors.size());
  Links::Batch batch(successors.size());
  std::vector<bool> is_discovered(successors.size());
  std::vector<NodeId> queue{0};
  for (size_t i = 0; i < queue.size(); ++i) {
    std::vector<Link> list;
    for (const NodeId target : successors[queue[i]]) {
      list.push_back({target, !is_discovered[target], 0});
      if (!is_discovered[target]) queue.push_back(target);
      is_discovered[target] = true;
    }
    batch.add_list(queue[i], list);
    if (i % 1000 == 0) links.splice(batch);
  }
  links.splice(batch);
  return links;
}

enum class Component { kDense, kSparse, kDoublyLinkedList, kChainWithBackLinks, kLadder };

// Adds `size` nodes that are reachable from `owner`.
void add_component(Successors& graph, Component component, NodeId owner, NodeId size, std::mt19937& random) {
  const NodeId first = graph.size();
  graph.resize(first + size);
  graph[owner].push_back(first);
  if (component == Component::kDoublyLinkedList) graph[owner].push_back(first + size - 1);
  for (NodeId i = 1; i < size; ++i) {
    const NodeId node = first + i;
    const bool is_chain = component != Component::kSparse;
    graph[is_chain ? node - 1 : first + random() % i].push_back(node);
    if (component == Component::kDense) {
      for (int link = 0; link < 3; ++link) graph[node].push_back(first + random() % size);
    }
    if (component == Component::kSparse && random() % 4 == 0) graph[node].push_back(1 + random() % node);
    if (component == Component::kDoublyLinkedList) graph[node].push_back(node - 1);
    if (component == Component::kChainWithBackLinks) graph[node].push_back(first + random() % i);
    if (component == Component::kLadder && i > 1 && random() % 8 != 0) graph[node - 2].push_back(node);
  }
}

void expect_same_dominators_as_semi_nca(const Successors& graph, unsigned worker_count) {
  const Buffer<uint32_t> expected = run_semi_nca(CompactMultimap(graph.size(),
                                                                 [&](const auto& add) {
                                                                   for (NodeId node = 0; node < graph.size(); ++node) {
                                                                     for (const NodeId target : graph[node])
                                                                       add(node, target);
                                                                   }
                                                                 }),
                                                 graph.size());
  EXPECT_TRUE(std::ranges::equal(find_immediate_dominators(encode_links(graph), {worker_count}), expected));
}

TEST(ImmediateDominators, MatchesSemiNcaOnNestedComponents) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Successors graph(1);
    for (unsigned count = 1 + seed % 6; count > 0; --count) {
      const auto component = static_cast<Component>(random() % 5);
      const NodeId owner = random() % graph.size();
      add_component(graph, component, owner, 1 + random() % 200, random);
    }
    expect_same_dominators_as_semi_nca(graph, 1);
  }
}

TEST(ImmediateDominators, MatchesSemiNcaWithSeveralWorkers) {
  for (const Component component : {Component::kDense, Component::kSparse, Component::kDoublyLinkedList,
                                    Component::kChainWithBackLinks, Component::kLadder}) {
    SCOPED_TRACE(static_cast<int>(component));
    std::mt19937 random(1);
    Successors graph(1);
    add_component(graph, component, 0, 40'000, random);
    add_component(graph, Component::kDoublyLinkedList, 20'000, 100, random);
    expect_same_dominators_as_semi_nca(graph, 3);
  }
}

TEST(HeapLinks, KeepsPositionsOfAnySizeAndOrder) {
  const std::vector<uint32_t> expected{0, 7, 7, 65535, 65536, UINT32_MAX, 0, 3};
  std::vector<Link> list(expected.size());
  std::ranges::transform(expected, list.begin(), [](uint32_t position) { return Link{2, 0, position}; });
  Links links(3);
  Links::Batch batch(3);
  batch.add_list(1, list);
  ASSERT_TRUE(links.splice(batch));
  std::vector<uint32_t> positions;
  for (NodeId node = 0; node < 3; ++node) {
    links.for_each_outgoing(node, [&](const Link& link) { positions.push_back(link.position); });
  }
  EXPECT_EQ(positions, expected);
}

}  // namespace
}  // namespace jvmwatch::heap
