#include "analysis/heap/diff.h"

#include <algorithm>
#include <functional>
#include <map>

namespace jvmwatch {

void add_growth(const v1::HeapAnalysis& earlier, v1::HeapAnalysis& later) {
  std::map<std::string, v1::HolderGrowth> changes;
  const auto add_holders = [&](const v1::HeapAnalysis& analysis, bool is_later) {
    for (const auto* holders : {&analysis.suspects(), &analysis.other_holders()}) {
      for (const v1::HeapHolder& holder : *holders) {
        v1::HolderGrowth& change = changes[holder.holder()];
        if (change.path().empty()) {
          change.set_holder(holder.holder());
          change.set_class_name(holder.class_name());
          *change.mutable_path() = holder.path();
        }
        if (is_later) change.set_after_bytes(change.after_bytes() + holder.retained_bytes());
        if (!is_later) change.set_before_bytes(change.before_bytes() + holder.retained_bytes());
        if (holder.class_name() == change.class_name()) {
          change.set_growth_instances(change.growth_instances() + (is_later ? 1 : -1) * holder.instances());
        }
      }
    }
  };
  add_holders(later, true);
  add_holders(earlier, false);

  later.clear_growth();
  for (auto& [name, change] : changes) {
    change.set_growth_bytes(change.after_bytes() - change.before_bytes());
    if (change.growth_bytes() != 0) *later.add_growth() = std::move(change);
  }
  std::stable_sort(later.mutable_growth()->pointer_begin(), later.mutable_growth()->pointer_end(),
                   [](const auto* a, const auto* b) { return a->growth_bytes() > b->growth_bytes(); });
}

}  // namespace jvmwatch
