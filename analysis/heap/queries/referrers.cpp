#include <format>
#include <map>
#include <ranges>

#include "analysis/heap/holder_path.h"
#include "analysis/heap/queries/class_pattern.h"
#include "analysis/heap/queries/holder_fields.h"
#include "analysis/heap/queries/queries.h"
#include "analysis/heap/queries/retained_set.h"

namespace jvmwatch::heap {
namespace {

constexpr size_t kMaxMergedPaths = 4000;
constexpr size_t kMaxReferrers = 200;
constexpr size_t kMaxSelectionRows = 100;

// Paths that differ only inside collections.
struct PathGroup {
  std::vector<PathId> nodes;  // Largest first
  uint64_t instances = 0;
  uint64_t bytes = 0;
};

std::vector<PathGroup> group_paths(const QueryContext& context, const RetainedSet& retained) {
  const PathTree& paths = context.heap.root_paths;
  const std::vector<uint64_t> bytes = sum_subtrees(paths, retained.bytes_by_path);
  std::vector<PathId> nodes;
  for (PathId node = 1; node < paths.size(); ++node) {
    if (retained.instances_by_path[node] != 0) nodes.push_back(node);
  }
  keep_first_sorted(nodes, kMaxMergedPaths,
                    [&](PathId node) { return std::pair(~bytes[node], paths[node].fingerprint); });

  std::map<std::string, PathGroup> by_text;
  std::vector<const PathGroup*> group_by_node(paths.size());
  for (const PathId node : nodes) {
    const HolderPath path(context.heap, context.names, node);
    std::string text = context.names.get_type_name(paths[node].type);
    for (const v1::PathStep& step : path.get_steps()) text += '\n' + step.text();
    PathGroup& group = by_text[text];
    group.nodes.push_back(node);
    group_by_node[node] = &group;
  }
  std::vector<PathGroup> groups;
  for (PathGroup& group : by_text | std::views::values) {
    for (const PathId node : group.nodes) {
      PathId ancestor = paths[node].parent;
      while (ancestor != 0 && group_by_node[ancestor] != &group) ancestor = paths[ancestor].parent;
      group.bytes += ancestor == 0 ? bytes[node] : 0;
      group.instances += retained.instances_by_path[node];
    }
    groups.push_back(group);
  }
  keep_first_sorted(groups, kMaxReferrers, [&](const PathGroup& group) {
    return std::tuple(~group.bytes, paths[group.nodes[0]].depth, paths[group.nodes[0]].fingerprint);
  });
  return groups;
}

void add_referrer_rows(const QueryContext& context, const RetainedSet& retained, v1::HeapAnalysis& result) {
  const HolderFields fields(context.names, context.heap.root_paths);
  for (const PathGroup& group : group_paths(context, retained)) {
    const PathId node = group.nodes[0];
    const HolderPath path(context.heap, context.names, node);
    const std::string holder = path.format_name();
    const std::string field = format_label(context.names.get_label(fields.get_holder(node)));
    v1::Referrer& row = *result.add_referrers();
    row.set_holder(holder.contains(field) ? holder : std::format("{} > {}", holder, field));
    row.set_class_name(context.names.get_type_name(context.heap.root_paths[node].type));
    row.set_instances(group.instances);
    row.set_retained_bytes(group.bytes);
    *row.mutable_path() = path.get_steps();
    row.mutable_path()->rbegin()->set_instances(group.instances);
    *row.mutable_other_path() = path.find_other_path(path.get_steps().size() - 1);
  }
}

void add_retained_fields(const NameTable& names, const RetainedSet& retained, v1::ClassSelection& selection) {
  std::vector<LabelId> fields;
  for (LabelId field = 0; field < retained.by_field.size(); ++field) {
    if (retained.by_field[field].objects != 0) fields.push_back(field);
  }
  keep_first_sorted(fields, kMaxSelectionRows,
                    [&](LabelId field) { return std::pair(~retained.by_field[field].bytes, field); });
  for (const LabelId field : fields) {
    v1::RetainedField& row = *selection.add_fields();
    row.set_name(field == kElement ? "array elements" : format_label(names.get_label(field)));
    row.set_retained_objects(retained.by_field[field].objects);
    row.set_retained_bytes(retained.by_field[field].bytes);
  }
}

}  // namespace

void add_referrers(const QueryContext& context, std::string_view class_pattern, v1::HeapAnalysis& result) {
  const std::vector<TypeId> types = match_classes(context.names, class_pattern);
  std::vector<TypeTotals> selected;
  v1::ClassSelection& selection = *result.mutable_selection();
  for (const TypeId type : types) {
    if (type >= context.marks.by_type.size() || context.marks.by_type[type].objects == 0) continue;
    const ObjectTotals& totals = selected.emplace_back(type, context.marks.by_type[type]).second;
    selection.set_instances(selection.instances() + totals.objects);
    selection.set_shallow_bytes(selection.shallow_bytes() + totals.bytes);
  }
  if (selected.empty()) {
    result.add_notes(std::format("No {} matches \"{}\".",
                                 types.empty() ? "loaded class" : "class with reachable instances", class_pattern));
    return;
  }
  selection.set_class_count(std::ssize(selected));
  add_largest_classes(context.names, std::move(selected), kMaxSelectionRows, *selection.mutable_classes());

  const RetainedSet retained(context, types);
  ObjectTotals total;
  for (const ObjectTotals& totals : retained.by_type) total += totals;
  selection.set_retained_objects(total.objects);
  selection.set_retained_bytes(total.bytes);
  add_largest_classes(context.names, retained.by_type, kMaxSelectionRows, *selection.mutable_contents());
  add_retained_fields(context.names, retained, selection);
  add_referrer_rows(context, retained, result);
  if (selection.class_count() != 1) return;
  selection.mutable_classes(0)->set_retained_bytes(total.bytes);
  // A path tree that is full has lost the class.
  for (v1::Referrer& row : *result.mutable_referrers()) {
    row.set_class_name(selection.classes(0).name());
    row.mutable_path()->rbegin()->set_class_name(row.class_name());
  }
  for (v1::HeapClass& row : *result.mutable_classes()) {
    if (row.name() == selection.classes(0).name()) row.set_retained_bytes(total.bytes);
  }
}

}  // namespace jvmwatch::heap
