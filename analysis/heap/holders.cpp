#include "analysis/heap/holders.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include <ranges>
#include <set>

#include "analysis/jvm/stack_trimming.h"

namespace jvmwatch::heap {
namespace {

using Step = v1::PathStep;

constexpr int kMaxContentRows = 3;
constexpr uint64_t kMinSharedEntries = 16;
constexpr uint64_t kMaxIndexEntryBytes = 160;  // A map node and a short string key
constexpr size_t kMinPoolThreads = 4;
constexpr uint64_t kMinThreadShareDivisor = 32;
constexpr uint64_t kMinFullStackDivisor = 50;  // A holder under 1/50 of the heap gets a short stack
constexpr size_t kShortStackFrames = 8;

// The threads with a significant share, largest first. The reference is the thread that holds the median byte, so one
// huge request among 200 ordinary ones in the same method counts as one thread.
std::vector<uint32_t> find_significant_threads(const std::map<uint32_t, uint64_t>& bytes_by_thread) {
  std::vector<std::pair<uint64_t, uint32_t>> ranked;
  uint64_t total_bytes = 0;
  for (const auto& [thread, bytes] : bytes_by_thread) {
    ranked.emplace_back(bytes, thread);
    total_bytes += bytes;
  }
  std::ranges::sort(ranked, std::greater());
  std::vector<uint32_t> threads;
  uint64_t seen_bytes = 0;
  uint64_t median_bytes = 0;
  for (const auto& [bytes, thread] : ranked) {
    if (2 * seen_bytes < total_bytes) median_bytes = bytes;
    if (bytes * kMinThreadShareDivisor < median_bytes) break;
    seen_bytes += bytes;
    threads.push_back(thread);
  }
  return threads;
}

bool is_frame_path(const HolderPath& path) { return path.get_thread_root_kind() == Step::STACK_LOCAL; }

}  // namespace

Holders::Holders(const Graph& graph, const FoldedHeap& heap)
    : graph_(graph), names_(graph.names), heap_(heap), partition_(heap, graph.names) {
  for (const SizeTotals& totals : heap.path_totals) total_bytes_ += totals.bytes;
  for (const PathId node : partition_.get_largest_first()) {
    const Part& part = parts_.emplace(node, make_part(node)).first->second;
    holders_[node] = {{&part}, partition_.get_bytes(node), part.thread_bytes};
    holder_by_part_[node] = node;
  }
  merge_by_owner();
  merge_by_shared_entries();
  merge_by_threads();
  largest_first_ = holders_ | std::views::keys | std::ranges::to<std::vector>();
  std::ranges::sort(largest_first_, {},
                    [&](PathId node) { return std::pair(~holders_[node].bytes, heap_.root_paths[node].fingerprint); });
}

PathId Holders::find_holder(PathId node) const {
  const PathId part = partition_.find_part(node);
  return part == 0 ? 0 : holder_by_part_.at(part);
}

Holders::Part Holders::make_part(PathId node) const {
  Part part{node, HolderPath(heap_, names_, partition_.find_heavy_descendant(node))};
  if (!part.path.get_thread_root_kind()) return part;
  std::vector<PathId> nodes;
  partition_.append_nodes(node, nodes);
  uint64_t single_thread_bytes = 0;
  for (const PathId member : nodes) {
    single_thread_bytes += heap_.path_totals[member].single_thread_bytes;
    for (const ThreadShare& share : std::ranges::equal_range(heap_.thread_shares, member, {}, &ThreadShare::path)) {
      part.thread_bytes[share.thread] += share.bytes;
    }
  }
  if (2 * single_thread_bytes < partition_.get_bytes(node)) part.thread_bytes.clear();
  return part;
}

// Both arguments are parts.
void Holders::merge_holders(PathId first, PathId second) {
  const auto by_size = [&](PathId part) {
    return std::pair(~partition_.get_bytes(part), heap_.root_paths[part].fingerprint);
  };
  PathId kept = holder_by_part_.at(first);
  PathId removed = holder_by_part_.at(second);
  if (kept == removed) return;
  if (by_size(removed) < by_size(kept)) std::swap(kept, removed);
  Holder& holder = holders_.at(kept);
  const Holder other = std::move(holders_.extract(removed).mapped());
  holder.bytes += other.bytes;
  for (const auto& [thread, bytes] : other.thread_bytes) holder.thread_bytes[thread] += bytes;
  for (const Part* part : other.parts) {
    holder_by_part_[part->node] = kept;
    const auto position = std::ranges::upper_bound(holder.parts, by_size(part->node), {},
                                                   [&](const Part* member) { return by_size(member->node); });
    holder.parts.insert(position, part);
  }
}

// Keys and values, segments, and the copies of differently named threads. Only the thread's name tells apart what JDK
// frames hold, such as the queues of two executors.
void Holders::merge_by_owner() {
  std::map<std::string, PathId> by_key;
  for (const auto& [node, part] : parts_) {
    const bool is_per_thread = !part.thread_bytes.empty() && get_root_rank(part.path.get_label(0)) != kJdkFrameRoot;
    merge_holders(by_key.try_emplace(part.path.compute_key(is_per_thread), node).first->second, node);
  }
}

// `alternate` leads from `source` to objects of `target`. A collection whose entries merely refer to those of another,
// as orders do to products, grows on its own and stays separate.
bool Holders::should_merge_shared(const AlternatePath& alternate, const Part& target, const Part& source) const {
  const uint64_t shared_count = heap_.path_totals[alternate.root_path].objects;
  const bool is_one_to_one = 2 * alternate.count >= shared_count && alternate.count <= 2 * shared_count;
  if (shared_count < kMinSharedEntries || !is_one_to_one) return false;
  const bool is_element = names_.get_label(alternate.other.label).is_in_collection;
  if (target.thread_bytes.empty() != source.thread_bytes.empty()) return false;
  if (target.thread_bytes.empty()) {
    const uint64_t source_bytes = partition_.get_bytes(source.node);
    return is_element && source_bytes <= alternate.count * kMaxIndexEntryBytes &&
           source_bytes < partition_.get_bytes(target.node);
  }
  return (is_element || target.path.is_owned_by_library() || source.path.is_owned_by_library()) &&
         source.thread_bytes.contains(find_significant_threads(target.thread_bytes).front());
}

// A second index of the same objects, or the collections of one thread's working set.
void Holders::merge_by_shared_entries() {
  std::set<PathId>
      merged_indexes;  // An index with the keys of one holder and the values of another must not join the two
  for (const AlternatePath& alternate : heap_.alternate_paths) {
    const PathId target = partition_.find_part(alternate.root_path);
    const PathId source = partition_.find_part(alternate.other.parent);
    if (target == 0 || source == 0 || target == source ||
        !should_merge_shared(alternate, parts_.at(target), parts_.at(source)))
      continue;
    if (!parts_.at(source).thread_bytes.empty() || merged_indexes.insert(source).second) merge_holders(target, source);
  }
}

// What the frames of the same concurrent requests hold.
void Holders::merge_by_threads() {
  std::vector<std::pair<PathId, std::vector<uint32_t>>> pools;
  for (const auto& [node, holder] : holders_) {
    std::vector<uint32_t> threads = find_significant_threads(holder.thread_bytes);
    if (threads.size() < kMinPoolThreads || !is_frame_path(holder.parts[0]->path)) continue;
    std::ranges::sort(threads);
    pools.emplace_back(node, std::move(threads));
  }
  std::vector<uint32_t> common;
  for (size_t i = 0; i < pools.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      common.clear();
      std::ranges::set_intersection(pools[i].second, pools[j].second, std::back_inserter(common));
      if (2 * common.size() >= std::max(pools[i].second.size(), pools[j].second.size())) {
        merge_holders(pools[i].first, pools[j].first);
      }
    }
  }
}

void Holders::add_contents(const std::vector<PathId>& nodes, v1::HeapHolder& result) const {
  SizeTotals total{};
  boost::unordered_flat_map<TypeId, ObjectTotals> by_type;
  for (const PathId node : nodes) {
    const SizeTotals& totals = heap_.path_totals[node];
    total += totals;
    by_type[heap_.root_paths[node].type] += {totals.objects, totals.bytes};
  }
  result.set_retained_bytes(total.bytes);
  result.set_retained_objects(total.objects);
  result.set_soft_bytes(total.soft_bytes);
  result.set_finalizer_bytes(total.finalizer_bytes);
  result.set_off_heap_bytes(total.off_heap_bytes);
  result.set_region_padding_bytes(total.padding_bytes);

  std::vector<std::pair<TypeId, ObjectTotals>> ranked;
  std::ranges::copy_if(by_type, std::back_inserter(ranked),
                       [&](const auto& entry) { return entry.second.bytes * 100 >= total.bytes; });
  std::ranges::sort(ranked, {}, [](const auto& entry) { return std::pair(~entry.second.bytes, entry.first); });
  for (const auto& [type, totals] : ranked) {
    if (result.contents_size() == kMaxContentRows) break;
    v1::HeapClass& row = *result.add_contents();
    row.set_name(names_.get_type_name(type));
    row.set_instances(totals.objects);
    row.set_shallow_bytes(totals.bytes);
  }
}

void Holders::add_path(const HolderPath& path, const std::vector<PathId>& nodes, v1::HeapHolder& result) const {
  const Steps& steps = path.get_steps();
  const auto get_traits = [&](int index) { return names_.get_traits(heap_.root_paths[path.get_node(index)].type); };
  const auto is_custom_class = [&](int index) {
    return !get_traits(index).is_jdk && !get_traits(index).is_array && !steps[index].class_name().contains("$$Lambda");
  };
  // Without entries, a JDK object such as a StringBuilder is more informative than its backing array.
  const int last = steps.size() - 1;
  const bool ends_at_backing_array = last > 0 && get_traits(last).is_array && steps[last].kind() == Step::FIELD &&
                                     !path.get_label(last).is_outside_jdk();
  int accumulation = path.get_entry_index().value_or(ends_at_backing_array ? last - 1 : last);
  // A class outside the JDK is more informative than a FutureTask or lambda that wraps it.
  const auto below = std::views::iota(accumulation, steps.size());
  if (const auto custom = std::ranges::find_if(below, is_custom_class); custom != below.end()) accumulation = *custom;

  // Extends the path to the last application field, soft referent or finalizer referent.
  int end = accumulation;
  for (int i = end + 1; i <= last; ++i) {
    const Step::Kind kind = steps[i].kind();
    if (steps[i].application() || kind == Step::SOFT_REFERENT || kind == Step::FINALIZER_REFERENT) end = i;
  }
  result.mutable_path()->Add(steps.begin(), steps.begin() + end + 1);

  // Equivalent objects may span several nodes. JDK objects are equivalent only within the same field.
  for (int i = accumulation; i <= end; ++i) {
    const PathNode& model = heap_.root_paths[path.get_node(i)];
    uint64_t count = 0;
    for (const PathId node : nodes) {
      const PathNode& other = heap_.root_paths[node];
      const bool is_equivalent = other.type == model.type && (is_custom_class(i) || other.label == model.label);
      count += is_equivalent ? heap_.path_totals[node].objects : 0;
    }
    result.mutable_path(i)->set_instances(std::max<int64_t>(count, steps[i].instances()));
  }
  result.set_class_name(steps[accumulation].class_name());
  result.set_instances(result.path(accumulation).instances());

  for (int i = accumulation; i >= 0 && result.other_path().empty(); --i) {
    *result.mutable_other_path() = path.find_other_path(i);
    if (!std::ranges::contains(nodes, path.get_node(i))) break;
  }
}

void Holders::add_frames(const Holder& holder, const Part& main_part, v1::HeapHolder& result) const {
  const uint32_t thread = find_significant_threads(main_part.thread_bytes).front();
  uint32_t root_depth = 0;
  for (const Part* part : holder.parts) {
    if (!is_frame_path(part->path) || !part->thread_bytes.contains(thread)) continue;
    const PathNode& first = heap_.root_paths[part->path.get_node(0)];
    Buffer<Edge> ignored;
    for (const Root& root : graph_.roots) {
      if (root.thread == thread && root.label == first.label && root.depth > root_depth &&
          graph_.scan_object(root.object, ignored).type == first.type) {
        root_depth = root.depth;
      }
    }
  }
  *result.mutable_frames() = graph_.read_stack(thread);
  const size_t max_count = holder.bytes * kMinFullStackDivisor >= total_bytes_ ? kMaxStackFrames : kShortStackFrames;
  result.set_root_frame_index(trim_stack(*result.mutable_frames(), max_count, root_depth));
}

v1::HeapHolder Holders::describe_holder(PathId node) const {
  std::optional<Part> own_part;
  Holder own_holder;
  if (!holders_.contains(node)) {
    own_part.emplace(make_part(node));
    own_holder = {{&*own_part}, partition_.get_bytes(node), own_part->thread_bytes};
  }
  const Holder& holder = own_part ? own_holder : holders_.at(node);
  std::vector<PathId> nodes;
  for (const Part* part : holder.parts) partition_.append_nodes(part->node, nodes);

  // A working set is rooted in its frames, even if a ThreadLocal has the larger part.
  const bool is_per_thread = !holder.parts[0]->thread_bytes.empty();
  auto frame_parts = holder.parts | std::views::filter([&](const Part* part) {
                       return is_per_thread && !part->thread_bytes.empty() && is_frame_path(part->path);
                     });
  const Part& main_part = frame_parts.empty() ? *holder.parts[0] : *frame_parts.front();
  const auto application_part =
      std::ranges::find_if(frame_parts, [](const Part* part) { return part->path.get_label(0).is_application(); });

  v1::HeapHolder result;
  add_contents(nodes, result);
  add_path(main_part.path, nodes, result);
  result.set_holder(main_part.path.format_name(
      application_part == frame_parts.end() ? std::string() : (*application_part)->path.get_steps()[0].text()));
  result.set_queue(main_part.path.is_queue());
  result.set_unbounded(main_part.path.is_unbounded());
  if (is_per_thread) result.set_threads(std::ssize(find_significant_threads(holder.thread_bytes)));
  if (!frame_parts.empty()) add_frames(holder, main_part, result);
  return result;
}

}  // namespace jvmwatch::heap
