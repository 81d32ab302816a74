#include "analysis/heap/queries/query_context.h"

namespace jvmwatch::heap {

void add_largest_classes(const NameTable& names, std::vector<TypeTotals> totals, size_t max_count, ClassRows& rows) {
  keep_first_sorted(totals, max_count, [&](const TypeTotals& entry) {
    return std::pair(~entry.second.bytes, std::string_view(names.get_type_name(entry.first)));
  });
  for (const auto& [type, amount] : totals) {
    v1::HeapClass& row = *rows.Add();
    row.set_name(names.get_type_name(type));
    row.set_instances(amount.objects);
    row.set_shallow_bytes(amount.bytes);
  }
}

void add_largest_classes(const NameTable& names, std::span<const ObjectTotals> by_type, size_t max_count,
                         ClassRows& rows) {
  std::vector<TypeTotals> totals;
  for (TypeId type = 0; type < by_type.size(); ++type) {
    if (by_type[type].objects != 0) totals.emplace_back(type, by_type[type]);
  }
  add_largest_classes(names, std::move(totals), max_count, rows);
}

std::vector<uint64_t> sum_subtrees(const PathTree& tree, std::vector<uint64_t> values) {
  values.resize(tree.size());
  for (PathId node = tree.size() - 1; node > 0; --node) values[tree[node].parent] += values[node];
  return values;
}

std::vector<uint64_t> sum_subtree_bytes(const PathTree& tree, std::span<const SizeTotals> shallow) {
  std::vector<uint64_t> bytes(shallow.size());
  std::ranges::transform(shallow, bytes.begin(), &SizeTotals::bytes);
  return sum_subtrees(tree, std::move(bytes));
}

}  // namespace jvmwatch::heap
