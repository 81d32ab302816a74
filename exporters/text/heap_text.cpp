#include "exporters/text/heap_text.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>
#include <utility>

#include "analysis/heap/step_text.h"
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "exporters/text/heap_query_text.h"

namespace jvmwatch {
namespace {

constexpr int kMaxPathsPerTable = 5;

std::string format_signed_bytes(int64_t bytes) { return (bytes < 0 ? "-" : "+") + format_bytes(std::abs(bytes)); }

class HeapAnalysisWriter {
 public:
  HeapAnalysisWriter(const v1::HeapAnalysis& analysis, int max_rows, Style style)
      : analysis_(analysis), max_rows_(max_rows), style_(style) {}

  std::string write() {
    write_summary();
    const bool is_mostly_garbage = analysis_.unreachable_bytes() > analysis_.bytes();
    if (is_mostly_garbage) write_unreachable_classes();
    write_growth();
    if (const std::string answers = format_heap_queries(analysis_, max_rows_, style_); !answers.empty()) {
      return text_ + answers;
    }
    write_suspects();
    write_other_holders();
    write_classes();
    write_dominator_tree();
    write_loaders();
    write_duplicate_classes();
    write_direct_buffers();
    if (!is_mostly_garbage && to_heap_percent(analysis_.unreachable_bytes()) >= 5) write_unreachable_classes();
    return std::move(text_);
  }

 private:
  template <typename... Args>
  void write_line(std::format_string<Args...> format, Args&&... args) {
    text_ += std::format(format, std::forward<Args>(args)...);
    text_.erase(text_.find_last_not_of(' ') + 1);
    text_ += '\n';
  }

  void write_section(std::string_view title, const Table& table) {
    text_ += format_table_section(title, table, style_);
  }

  template <typename Row>
  auto take_rows(const google::protobuf::RepeatedPtrField<Row>& rows) const {
    return std::ranges::subrange(rows.begin(), rows.begin() + std::min(max_rows_, rows.size()));
  }

  double to_heap_percent(int64_t bytes) const { return 100.0 * bytes / std::max<int64_t>(analysis_.bytes(), 1); }

  void write_summary() {
    write_line("Heap: {} in {} reachable objects", format_bytes(analysis_.bytes()), format_count(analysis_.objects()));
    const std::string analysis_time = format_duration(from_nanos(analysis_.analysis_nanos()));
    if (analysis_.has_pause_nanos()) {
      write_line("  From a {}: the application was paused for {}, and the analysis took {}",
                 analysis_.source() == v1::HEAP_SOURCE_LIVE_DUMP ? "temporary heap dump" : "live snapshot",
                 format_duration(from_nanos(analysis_.pause_nanos())), analysis_time);
    } else {
      write_line("  From a heap dump, analyzed in {}", analysis_time);
    }
    if (const int64_t bytes = analysis_.unreachable_bytes(); bytes > 0) {
      // Rounded down, because 100% would claim that nothing is reachable.
      write_line(
          "  {} more is in {}: {:.1f}% of the dump", format_bytes(bytes),
          format_count(analysis_.unreachable_objects(), "unreachable object"),
          std::floor(1000.0 * bytes / (1.0 * bytes + analysis_.bytes() + analysis_.weakly_reachable().bytes())) / 10);
    } else if (analysis_.unreachable_objects() > 0) {
      write_line("  The dump also has {}", format_count(analysis_.unreachable_objects(), "unreachable object"));
    }
    const auto write_amount = [&](const v1::HeapAmount& amount, std::string_view description) {
      if (to_heap_percent(amount.bytes()) >= 1) write_line("  {} {}", format_bytes(amount.bytes()), description);
    };
    write_amount(analysis_.softly_reachable(),
                 "of it is only softly reachable, and is freed before an OutOfMemoryError");
    write_amount(analysis_.awaiting_finalization(), "of it is awaiting finalization");
    write_amount(analysis_.weakly_reachable(), "more is only weakly reachable, and is not counted");
    for (const std::string& note : analysis_.notes()) write_line("  Note: {}", escape_control_characters(note));
  }

  void write_unreachable_classes() {
    text_ += format_shallow_sizes("Unreachable objects", analysis_.unreachable_classes(), max_rows_, style_);
  }

  void write_growth() {
    Table table({">growth", ">before", ">now", "holder"});
    for (const v1::HolderGrowth& change : take_rows(analysis_.growth())) {
      table.add_row({format_signed_bytes(change.growth_bytes()), format_bytes(change.before_bytes()),
                     format_bytes(change.after_bytes()),
                     std::format("{} ({:+} x {})", change.holder(), change.growth_instances(), change.class_name())});
    }
    write_section("Growth since the earlier analysis", table);
  }

  void write_suspects() {
    int number = 0;
    for (const v1::HeapHolder& suspect : analysis_.suspects()) {
      write_line("\n{} {} ({:.0f}%), {}", style_.format_bold(std::format("Suspect {}:", ++number)),
                 format_bytes(suspect.retained_bytes()), to_heap_percent(suspect.retained_bytes()),
                 format_instances(suspect.instances(), suspect.class_name()));
      text_ += format_holder_path(suspect.path(), "  held by       ");
      text_ += format_holder_path(suspect.other_path(), "  also held by  ");
      std::string_view label = "  contents";
      for (const v1::HeapClass& part : suspect.contents()) {
        write_line("{:16}{}, {}", std::exchange(label, ""), format_bytes(part.shallow_bytes()),
                   format_instances(part.instances(), part.name()));
      }
      const auto write_amount = [&](int64_t bytes, std::string_view description) {
        if (bytes * 100 >= suspect.retained_bytes()) write_line("  {} {}", format_bytes(bytes), description);
      };
      write_amount(suspect.soft_bytes(), "of this is only softly reachable");
      write_amount(suspect.finalizer_bytes(), "of this is awaiting finalization");
      write_amount(suspect.off_heap_bytes(), "more is off the heap, in direct buffers");
    }
  }

  void write_other_holders() {
    Table table({">retained", "holder"});
    for (const v1::HeapHolder& holder : take_rows(analysis_.other_holders())) {
      table.add_row(
          {format_bytes(holder.retained_bytes()),
           std::format("{} ({})", holder.holder(), format_instances(holder.instances(), holder.class_name()))});
    }
    write_section("Other holders", table);
  }

  void write_classes() {
    Table table({">instances", ">shallow", ">retained", "class"});
    for (const v1::HeapClass& type : take_rows(analysis_.classes())) {
      table.add_row({format_count(type.instances()), format_bytes(type.shallow_bytes()),
                     type.has_retained_bytes() ? format_bytes(type.retained_bytes()) : "", type.name()});
    }
    write_section("Classes", table);
  }

  void write_dominator_tree() {
    Table table({">retained", ">share", "objects"});
    add_subtree(analysis_.dominators(), 0, table);
    write_section("Dominator tree", table);
  }

  // Omits nodes below 1/max_rows_ of the heap, so each level has at most max_rows_ nodes.
  void add_subtree(const v1::DominatorNode& node, size_t depth, Table& table) {
    for (const v1::DominatorNode& child : node.children()) {
      if (to_heap_percent(child.retained_bytes()) * max_rows_ < 100) continue;
      table.add_row(
          {format_bytes(child.retained_bytes()), std::format("{:.0f}%", to_heap_percent(child.retained_bytes())),
           std::format("{}{} -> {}{}", std::string(depth, ' '), child.via(),
                       format_instances(child.instances(), child.class_name()), child.shared() ? " (shared)" : "")});
      add_subtree(child, depth + 1, table);
    }
  }

  void write_loaders() {
    Table table({">classes", ">duplicates", ">retained", "loader"});
    for (const v1::LoaderGroup& group : take_rows(analysis_.loaders())) {
      table.add_row({format_count(group.classes()), format_count(group.duplicate_classes()),
                     group.permanent() ? "" : format_bytes(group.retained_bytes()),
                     format_instances(group.loaders(), group.class_name())});
    }
    write_section("Class loaders", table);
    int path_count = 0;
    for (const v1::LoaderGroup& group : take_rows(analysis_.loaders())) {
      if (group.permanent() || ++path_count > kMaxPathsPerTable) continue;
      write_line("\n{}", format_instances(group.loaders(), group.class_name()));
      text_ += format_holder_path(group.path(), "  pinned by     ");
    }
  }

  void write_duplicate_classes() {
    Table table({">copies", "class"});
    for (const v1::DuplicateClass& type : take_rows(analysis_.duplicate_classes())) {
      table.add_row({format_count(type.copies()), type.name()});
    }
    write_section("Duplicate classes", table);
  }

  void write_direct_buffers() {
    for (int i = 0; i < std::min({max_rows_, kMaxPathsPerTable, analysis_.direct_buffers_size()}); ++i) {
      const v1::DirectBufferGroup& group = analysis_.direct_buffers(i);
      if (group.off_heap_bytes() < int64_t{kKiB}) break;
      write_line("\nDirect buffers: {} off the heap in {}", format_bytes(group.off_heap_bytes()),
                 format_count(group.buffers()));
      text_ += format_holder_path(group.path(), "  held by       ");
    }
  }

  const v1::HeapAnalysis& analysis_;
  int max_rows_;
  Style style_;
  std::string text_;
};

}  // namespace

std::string format_instances(int64_t instances, const std::string& class_name) {
  return (instances > 1 ? format_count(instances) + " x " : "") + escape_control_characters(class_name);
}

std::string format_table_section(std::string_view title, const Table& table, Style style) {
  return table.empty() ? "" : std::format("\n{}\n{}", style.format_bold(title), table.format(style, "  "));
}

std::string format_shallow_sizes(std::string_view title,
                                 const google::protobuf::RepeatedPtrField<v1::HeapClass>& classes, int max_rows,
                                 Style style) {
  Table table({">instances", ">shallow", "class"});
  for (const v1::HeapClass& type : classes | std::views::take(max_rows)) {
    table.add_row({format_count(type.instances()), format_bytes(type.shallow_bytes()), type.name()});
  }
  return format_table_section(title, table, style);
}

std::string format_holder_path(const google::protobuf::RepeatedPtrField<v1::PathStep>& path, std::string_view label) {
  std::string text;
  for (const v1::PathStep& step : path) {
    text += text.empty() ? std::string(label) : std::string(label.size() + 2, ' ');
    text += std::format("{} -> {}{}\n", escape_control_characters(format_step(step)),
                        format_instances(step.instances(), step.class_name()),
                        step.repeats() ? " (linked to each other)" : "");
  }
  return text;
}

std::string format_heap_analysis(const v1::HeapAnalysis& analysis, int max_rows, Style style) {
  return HeapAnalysisWriter(analysis, max_rows, style).write();
}

}  // namespace jvmwatch
