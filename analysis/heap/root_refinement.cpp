#include "analysis/heap/root_refinement.h"

#include <set>

#include "analysis/heap/jdk_classes.h"

namespace jvmwatch::heap {
namespace {

struct ThreadLocalValue {
  ObjectId key;
  ObjectId value;
  uint32_t thread;
};

std::vector<ThreadLocalValue> list_thread_local_values(Graph& graph) {
  const LabelId map_field = graph.names.add_field("java.lang.Thread", "threadLocals", false);
  const LabelId table_field = graph.names.add_field("java.lang.ThreadLocal$ThreadLocalMap", "table", false);
  const LabelId value_field = graph.names.add_field("java.lang.ThreadLocal$ThreadLocalMap$Entry", "value", false);
  std::vector<ThreadLocalValue> values;
  Buffer<Edge> entries;
  Buffer<Edge> edges;
  for (const Root& root : graph.roots) {
    if (graph.names.get_label(root.label).kind != v1::PathStep::THREAD) continue;
    const auto map = read_reference_field(graph, root.object, map_field, edges);
    const auto table = map ? read_reference_field(graph, *map, table_field, edges) : std::nullopt;
    if (!table) continue;
    // A table that is long enough to be sliced is skipped: no frame holds a significant part of it.
    for (graph.scan_object(*table, entries); !entries.empty();) {
      const ObjectId entry = entries.pop().target;
      const auto key = read_reference_field(graph, entry, kWeakReferent, edges);
      const auto value = read_reference_field(graph, entry, value_field, edges);
      if (key && value) values.push_back({*key, *value, root.thread});
    }
  }
  return values;
}

}  // namespace

void merge_frame_roots(Graph& graph) {
  const auto frame_roots = std::ranges::stable_partition(graph.roots, [&](const Root& root) {
    return root.thread == kNoThread || graph.names.get_label(root.label).kind != v1::PathStep::STACK_LOCAL;
  });
  std::ranges::sort(frame_roots, {},
                    [](const Root& root) { return std::tuple(root.object, root.thread, ~root.depth); });
  const auto is_application = [&](const Root& root) { return graph.names.get_label(root.label).is_application(); };
  auto end = frame_roots.begin();
  for (const Root root : frame_roots) {
    if (end == frame_roots.begin() || end[-1].object != root.object || end[-1].thread != root.thread) {
      *end++ = root;
    } else if (is_application(root) && !is_application(end[-1])) {
      end[-1].label = root.label;
    }
  }
  graph.roots.erase(end, graph.roots.end());
}

void remove_borrowed_thread_locals(Graph& graph) {
  const auto is_frame_root = [&](const Root& root) {
    return graph.names.get_label(root.label).kind == v1::PathStep::STACK_LOCAL;
  };
  const std::vector<ThreadLocalValue> values = list_thread_local_values(graph);
  std::set<std::pair<ObjectId, uint32_t>> in_use;
  for (const Root& root : graph.roots) {
    if (is_frame_root(root)) in_use.emplace(root.object, root.thread);
  }
  std::set<ObjectId> idle_keys;
  for (const auto& [key, value, thread] : values) {
    if (!in_use.contains({value, thread})) idle_keys.insert(key);
  }
  std::set<std::pair<ObjectId, uint32_t>> borrowed;
  Buffer<Edge> edges;
  for (const auto& [key, value, thread] : values) {
    if (!in_use.contains({value, thread})) continue;
    edges.resize(0);
    const TypeTraits& type = graph.names.get_traits(graph.scan_object(value, edges).type);
    if (type.is_collection || (idle_keys.contains(key) && !type.is_closeable)) borrowed.emplace(value, thread);
  }
  std::erase_if(graph.roots,
                [&](const Root& root) { return is_frame_root(root) && borrowed.contains({root.object, root.thread}); });
}

}  // namespace jvmwatch::heap
