#include <boost/unordered/unordered_flat_map.hpp>

#include <format>
#include <map>
#include <ranges>

#include "analysis/heap/queries/queries.h"
#include "analysis/heap/queries/thread_owners.h"
#include "analysis/jvm/stack_trimming.h"

namespace jvmwatch::heap {
namespace {

constexpr size_t kMaxListedThreads = 1000;
constexpr int kLongStackCount = 100;  // The largest threads
constexpr size_t kMaxLongStackFrames = 256;
constexpr size_t kMaxShortStackFrames = 32;
constexpr size_t kMaxThreadContentRows = 3;

// Sums the objects of each owner.
class ThreadSizes {
 public:
  using Owner = ThreadOwners::Owner;

  // `has_contents` selects the threads whose objects are also summed by class.
  ThreadSizes(const QueryContext& context, const ThreadOwners& owners, const std::vector<bool>& has_contents)
      : by_root(owners.roots.size()),
        by_thread(owners.thread_count),
        owners_(owners),
        has_contents_(has_contents),
        workers_(context.workers.count) {
    for (Worker& worker : workers_) worker.by_root = Buffer<ObjectTotals>::create_sparse(by_root.size());
    ObjectWalker<Owner>(context).walk_all(*this, [&](NodeId node) {
      return owners.get_owner(node) != ThreadOwners::kNone && owners.get_owner(node) != ThreadOwners::kGlobal;
    });
    for (const Worker& worker : workers_) {
      shared_bytes += worker.shared_bytes;
      for (size_t root = 0; root < by_root.size(); ++root) {
        by_root[root] += worker.by_root[root];
        by_thread[owners.roots[root].thread] += worker.by_root[root];
      }
      for (const auto& [key, totals] : worker.contents) contents[key.first][key.second] += totals;
    }
  }

  Owner get_state(ObjectId join_node) const { return owners_.get_state(join_node); }
  void visit_link(unsigned /*worker*/, const Edge& /*edge*/, Owner /*owner*/) const {}
  void visit_object(unsigned worker, const VisitedObject& object, Owner owner) {
    Worker& own = workers_[worker];
    if (owner == ThreadOwners::kSeveralThreads) {
      own.shared_bytes += object.info.bytes;
      return;
    }
    own.by_root[owner - 1] += {1, object.info.bytes};
    const uint32_t thread = owners_.roots[owner - 1].thread;
    if (has_contents_[thread]) own.contents[{thread, object.info.type}] += {1, object.info.bytes};
  }

  std::vector<ObjectTotals> by_root;
  std::vector<ObjectTotals> by_thread;
  std::map<uint32_t, std::map<TypeId, ObjectTotals>> contents;  // By thread
  uint64_t shared_bytes = 0;

 private:
  struct Worker {
    Buffer<ObjectTotals> by_root;
    boost::unordered_flat_map<std::pair<uint32_t, TypeId>, ObjectTotals> contents;
    uint64_t shared_bytes = 0;
  };

  const ThreadOwners& owners_;
  const std::vector<bool>& has_contents_;
  std::vector<CacheLinePadded<Worker>> workers_;
};

class ThreadRowWriter {
 public:
  ThreadRowWriter(const QueryContext& context, const ThreadOwners& owners) : context_(context), owners_(owners) {}

  bool is_virtual(uint32_t thread) {
    return std::ranges::any_of(get_roots(thread), [&](const ThreadRoot& root) {
      return root.depth == ThreadRoot::kThreadObject && get_class_name(root.object) == "java.lang.VirtualThread";
    });
  }

  v1::HeapThread describe_thread(uint32_t thread, const ThreadSizes& sizes, size_t max_frames) {
    v1::HeapThread row;
    const std::string name = context_.graph.read_thread_name(get_roots(thread).front().stack);
    row.set_name(name.empty() ? "(unnamed)" : name);
    row.set_is_virtual(is_virtual(thread));
    row.set_retained_bytes(sizes.by_thread[thread].bytes);
    row.set_retained_objects(sizes.by_thread[thread].objects);
    if (const auto contents = sizes.contents.find(thread); contents != sizes.contents.end()) {
      add_largest_classes(context_.names, std::vector<TypeTotals>(contents->second.begin(), contents->second.end()),
                          kMaxThreadContentRows, *row.mutable_contents());
    }
    add_frames(thread, sizes, row);
    const auto largest = std::ranges::max_element(row.frames(), {}, &v1::StackFrame::retained_bytes);
    trim_stack(*row.mutable_frames(), max_frames, largest - row.frames().begin());
    return row;
  }

 private:
  std::span<const ThreadRoot> get_roots(uint32_t thread) const {
    return std::ranges::equal_range(owners_.roots, thread, {}, &ThreadRoot::thread);
  }

  const std::string& get_class_name(ObjectId object) {
    scratch_.resize(0);
    return context_.names.get_type_name(context_.graph.scan_object(object, scratch_).type);
  }

  void add_frames(uint32_t thread, const ThreadSizes& sizes, v1::HeapThread& row) {
    std::map<uint32_t, Frames> stacks;
    std::map<const v1::StackFrame*, uint64_t> largest_local_bytes;
    for (const ThreadRoot& root : get_roots(thread)) {
      const auto [stack, is_new] = stacks.try_emplace(root.stack);
      if (is_new) stack->second = context_.graph.read_stack(root.stack);
      const uint64_t bytes = sizes.by_root[&root - owners_.roots.data()].bytes;
      if (root.depth == ThreadRoot::kThreadObject) row.set_thread_object_bytes(row.thread_object_bytes() + bytes);
      if (root.depth >= static_cast<uint32_t>(stack->second.size())) continue;
      v1::StackFrame& frame = stack->second[root.depth];
      frame.set_retained_bytes(frame.retained_bytes() + bytes);
      if (bytes <= largest_local_bytes[&frame]) continue;
      largest_local_bytes[&frame] = bytes;
      frame.set_retained_class(get_class_name(root.object));
    }
    for (const Frames& frames : stacks | std::views::values) row.mutable_frames()->MergeFrom(frames);
  }

  const QueryContext& context_;
  const ThreadOwners& owners_;
  Buffer<Edge> scratch_;
};

}  // namespace

void add_threads(const QueryContext& context, v1::HeapAnalysis& result) {
  const ThreadOwners owners(context);
  // The classes of all of many threads would need too much memory, so those of the largest take a second pass.
  const bool lists_all = owners.thread_count <= kMaxListedThreads;
  std::vector<bool> has_contents(owners.thread_count, lists_all);
  std::optional<ThreadSizes> sizes(std::in_place, context, owners, has_contents);
  auto threads = std::views::iota(uint32_t{0}, owners.thread_count) | std::ranges::to<std::vector>();
  keep_first_sorted(threads, kMaxListedThreads,
                    [&](uint32_t thread) { return std::pair(~sizes->by_thread[thread].bytes, thread); });
  if (!lists_all) {
    for (const uint32_t thread : threads) has_contents[thread] = true;
    sizes.emplace(context, owners, has_contents);
  }

  ThreadRowWriter writer(context, owners);
  v1::ThreadTotals& totals = *result.mutable_thread_totals();
  totals.set_threads(owners.thread_count);
  totals.set_shared_bytes(sizes->shared_bytes);
  for (uint32_t thread = 0; thread < owners.thread_count; ++thread) {
    totals.set_retained_bytes(totals.retained_bytes() + sizes->by_thread[thread].bytes);
    totals.set_virtual_threads(totals.virtual_threads() + (writer.is_virtual(thread) ? 1 : 0));
  }
  for (const uint32_t thread : threads) {
    const size_t max_frames = result.threads_size() < kLongStackCount ? kMaxLongStackFrames : kMaxShortStackFrames;
    *result.add_threads() = writer.describe_thread(thread, *sizes, max_frames);
  }

  const std::optional<TypeId> virtual_type = context.names.find_type("java.lang.VirtualThread");
  const uint64_t virtual_count = virtual_type ? context.marks.by_type[*virtual_type].objects : 0;
  if (virtual_count > std::max<uint64_t>(context.graph.max_virtual_threads, totals.virtual_threads())) {
    result.add_notes(
        std::format("Of {} virtual threads, only {} are analyzed.", virtual_count, totals.virtual_threads()));
  }
}

}  // namespace jvmwatch::heap
