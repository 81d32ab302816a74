#include "analysis/heap/holder_path.h"

#include <format>

#include "analysis/heap/step_text.h"

namespace jvmwatch::heap {
namespace {

using Step = v1::PathStep;

constexpr int64_t kMinSteepFanOut = 8;
constexpr int64_t kMaxOutlierCount = 16;

struct Hop {
  LabelId label;
  TypeId type;
  LabelId repeat_label;
  PathId node;
};

// Appends in reverse order.
void append_hops(const FoldedHeap& heap, PathId path, std::vector<Hop>& hops) {
  for (; path != 0; path = heap.root_paths[path].parent) {
    const PathNode& node = heap.root_paths[path];
    hops.push_back({node.label, node.type, node.repeat_label, path});
  }
}

std::string_view get_field_name(std::string_view qualified_name) {
  return qualified_name.substr(qualified_name.rfind('.') + 1);
}

// The role of a hop's target in a collection; empty if the target is internal to the collection.
std::string_view get_collection_role(const Hop& hop, bool is_last, const NameTable& names) {
  const TypeTraits& target = names.get_traits(hop.type);
  if (hop.label == kElement) return target.is_collection_part ? "" : "elements";
  const std::string_view field = get_field_name(names.get_label(hop.label).name);
  if (field == "value" || field == "val") return "values";
  if (field == "key") return "keys";
  const bool is_storage = target.is_array && !(is_last && names.get_label(hop.label).is_outside_jdk());
  return target.is_collection || is_storage ? "" : "elements";
}

Steps to_steps(std::vector<Hop> hops, const FoldedHeap& heap, const NameTable& names, std::vector<PathId>& nodes) {
  std::ranges::reverse(hops);
  Steps steps;
  for (size_t i = 0; i < hops.size(); ++i) {
    const Label& label = names.get_label(hops[i].label);
    const bool static_follows = i + 1 < hops.size() && names.get_label(hops[i + 1].label).kind == Step::STATIC_FIELD;
    if (label.kind == Step::LOADED_CLASS && static_follows) continue;

    Step& step = *steps.Add();
    if (label.is_in_collection && i > 0) {
      const std::string& collection = names.get_type_name(hops[i - 1].type);
      std::string_view role;
      for (;; ++i) {
        role = get_collection_role(hops[i], i + 1 == hops.size(), names);
        step.add_hidden(names.get_label(hops[i].label).name);
        if (!role.empty() || i + 1 == hops.size() || !names.get_label(hops[i + 1].label).is_in_collection) break;
        if (hops[i].repeat_label != 0) step.add_hidden(names.get_label(hops[i].repeat_label).name);
      }
      if (role == "keys" && collection.ends_with("Set")) role = "elements";
      step.set_kind(Step::ELEMENTS);
      step.set_name(std::format("{} {}", collection, role.empty() ? "internals" : role));
    } else {
      step.set_kind(label.kind);
      step.set_name(label.name);
      step.set_thread(label.thread);
      step.set_application(label.is_field() && label.is_application());
    }
    step.set_class_name(names.get_type_name(hops[i].type));
    step.set_instances(heap.path_totals[hops[i].node].objects);
    step.set_repeats(hops[i].repeat_label != 0);
    if (step.repeats()) step.add_hidden(names.get_label(hops[i].repeat_label).name);
    step.set_text(format_step(step));
    nodes.push_back(hops[i].node);
  }
  return steps;
}

// Whether `path[index]` links the nodes of a list or tree: a field of its class repeats in this or a later step.
bool is_structure_link(const Steps& path, int index) {
  return std::any_of(path.begin() + index, path.end(), [&](const Step& step) {
    return step.repeats() && get_declaring_class(*step.hidden().rbegin()) == get_declaring_class(path[index].name());
  });
}

bool is_field_step(const Step& step) { return step.kind() == Step::FIELD || step.kind() == Step::STATIC_FIELD; }

Steps find_alternate_path(const FoldedHeap& heap, const NameTable& names, PathId node) {
  const auto passes_through_node = [&](PathId other) {
    while (other > node) other = heap.root_paths[other].parent;
    return other == node;
  };
  // JDK frames and JNI locals refer to an object only while they use it, so they do not cause a leak.
  const auto is_transient_reference = [&](const IncomingEdge& incoming) {
    const Label& label = names.get_label(incoming.label);
    return incoming.parent == 0 && (label.kind == Step::JNI_LOCAL || get_root_rank(label) == kJdkFrameRoot);
  };
  const AlternatePath* chosen = nullptr;
  for (const AlternatePath& alternate :
       std::ranges::equal_range(heap.alternate_paths, node, {}, &AlternatePath::root_path)) {
    if (passes_through_node(alternate.other.parent) || is_transient_reference(alternate.other)) continue;
    if (chosen == nullptr || alternate.count > chosen->count) chosen = &alternate;
  }
  if (chosen == nullptr || chosen->count * 2 < heap.path_totals[node].objects) return {};
  std::vector<Hop> hops{{chosen->other.label, heap.root_paths[node].type, 0, node}};
  append_hops(heap, chosen->other.parent, hops);
  std::vector<PathId> nodes;
  return to_steps(std::move(hops), heap, names, nodes);
}

}  // namespace

HolderPath::HolderPath(const FoldedHeap& heap, const NameTable& names, PathId node) : heap_(heap), names_(names) {
  std::vector<Hop> hops;
  append_hops(heap, node, hops);
  steps_ = to_steps(std::move(hops), heap, names, nodes_);
  find_entries();
  owner_ = find_owner(entry_.value_or(steps_.size() - 1));
}

void HolderPath::find_entries() {
  // Threads and classes are always numerous, so a root is no fan-out.
  int64_t parent_count = 1;
  bool is_outlier = false;  // The path has continued through only a few of the entries
  for (int i = 0; i < steps_.size(); ++i) {
    const int64_t count = steps_[i].instances();
    if (count == 0) continue;
    const int64_t ratio = count / parent_count;
    if (entry_ && count <= kMaxOutlierCount && 2 * count <= steps_[*entry_].instances()) is_outlier = true;
    if (is_outlier && steps_[i].kind() == Step::STATIC_FIELD) entry_.reset();
    bool is_entry = ratio >= 2 && (i > 0 || is_field_step(steps_[i]));
    if (entry_ && !is_outlier) {
      // The collections inside one entry of a library's cache can be large, and the application cannot change them.
      const int64_t divisor = steps_[find_owner(i)].application() ? 1 : parent_count;
      is_entry = ratio >= kMinSteepFanOut && ratio / divisor >= parent_count;
    }
    if (is_entry) std::tie(entry_, is_outlier) = std::pair(i, false);
    parent_count = count;
  }
}

// A compiler-generated field, a link between nodes, or the storage of a library class that only wraps a collection.
bool HolderPath::is_internal_field(int index) const {
  if (steps_[index].kind() == Step::STATIC_FIELD) return false;
  const std::string_view field = get_field_name(steps_[index].name());
  if (field.starts_with("this$") || field.starts_with("arg$") || is_structure_link(steps_, index)) return true;
  const Label& label = get_label(index);
  const TypeTraits& target = names_.get_traits(heap_.root_paths[nodes_[index]].type);
  const bool is_list_head = steps_[index].repeats() &&
                            steps_[index].class_name().starts_with(std::format("{}$", get_declaring_class(label.name)));
  return label.origin == v1::CLASS_ORIGIN_LIBRARY && index > 0 && is_field_step(steps_[index - 1]) &&
         (target.is_array || is_list_head || (label.is_only_field && target.is_collection));
}

// Returns 0, the root, if there is no such field.
int HolderPath::find_owner(int last_index) const {
  int index = last_index;
  while (index > 0 && (!is_field_step(steps_[index]) || is_internal_field(index))) --index;
  return std::max(index, 0);
}

// The last static field up to the owner, or else the root.
int HolderPath::find_start() const {
  int index = owner_;
  while (index > 0 && steps_[index].kind() != Step::STATIC_FIELD) --index;
  return index;
}

std::optional<int> HolderPath::find_named_field(v1::ClassOrigin origin, int first_index) const {
  for (int i = owner_; i >= first_index; --i) {
    if (is_field_step(steps_[i]) && get_label(i).origin == origin && !is_internal_field(i)) return i;
  }
  return std::nullopt;
}

std::optional<Step::Kind> HolderPath::get_thread_root_kind() const {
  if (steps_.empty() || find_start() != 0) return std::nullopt;
  const Step::Kind kind = steps_[0].kind();
  return kind == Step::THREAD || kind == Step::STACK_LOCAL ? std::optional(kind) : std::nullopt;
}

std::string HolderPath::format_name(std::string_view frame_root) const {
  if (steps_.empty()) return {};
  const int start = find_start();
  const std::optional<int> application = find_named_field(v1::CLASS_ORIGIN_APPLICATION, start);
  const int first = application.value_or(start);
  const int last = find_named_field(v1::CLASS_ORIGIN_LIBRARY, first + 1).value_or(application.value_or(owner_));
  std::string name = first == 0 && !frame_root.empty() ? std::string(frame_root) : steps_[first].text();
  if (first != 0 && !frame_root.empty()) name = std::format("{} > {}", frame_root, name);
  return last == first ? name : std::format("{} > {}", name, steps_[last].text());
}

std::string HolderPath::compute_key(bool ignores_thread_name) const {
  if (steps_.empty()) return {};
  std::string key = std::to_string(steps_[0].kind());
  if (!ignores_thread_name) key += steps_[0].thread();
  if (!ignores_thread_name || steps_[0].kind() != Step::THREAD) key += '\n' + steps_[0].name();
  bool is_specific = steps_[find_start()].kind() == Step::STATIC_FIELD;
  for (int i = 1; i <= owner_; ++i) {
    key += '\n' + steps_[i].text();
    is_specific = is_specific || (is_field_step(steps_[i]) && get_label(i).is_outside_jdk());
  }
  return is_specific ? key : key + '\n' + steps_[entry_.value_or(steps_.size() - 1)].class_name();
}

bool HolderPath::is_owned_by_library() const {
  return !steps_.empty() && get_label(owner_).origin == v1::CLASS_ORIGIN_LIBRARY;
}

std::vector<TypeId> HolderPath::list_collection_types(int first_index) const {
  std::vector<TypeId> types;
  const int entry = entry_.value_or(steps_.size() - 1);
  for (PathId node = nodes_[entry]; node != nodes_[first_index];) {
    node = heap_.root_paths[node].parent;
    types.push_back(heap_.root_paths[node].type);
  }
  return types;
}

bool HolderPath::is_queue() const {
  return !steps_.empty() && std::ranges::any_of(list_collection_types(owner_),
                                                [&](TypeId type) { return names_.get_traits(type).is_queue; });
}

bool HolderPath::is_unbounded() const {
  if (!entry_ || steps_[*entry_].kind() != Step::ELEMENTS || is_owned_by_library()) return false;
  if (get_label(owner_).origin == v1::CLASS_ORIGIN_UNKNOWN) return false;  // Neither a field nor a local variable
  return std::ranges::all_of(list_collection_types(owner_), [&](TypeId type) {
    return names_.get_traits(type).is_array || names_.get_traits(type).is_jdk;
  });
}

Steps HolderPath::find_other_path(int index) const {
  Steps other = find_alternate_path(heap_, names_, nodes_[index]);
  // Another route through the same collection, such as a list's backward links, is not a second holder.
  const int previous = std::max(index - 1, 0);
  if (other.size() > previous && other[previous].text() == steps_[previous].text()) other.Clear();
  return other;
}

std::string format_label(const Label& label) {
  Step step;
  step.set_kind(label.kind);
  step.set_name(label.name);
  step.set_thread(label.thread);
  return format_step(step);
}

}  // namespace jvmwatch::heap
