#include "exporters/text/heap_query_text.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "analysis/jvm/stacks.h"
#include "base/text.h"
#include "exporters/text/heap_text.h"
#include "exporters/text/table.h"

namespace jvmwatch {
namespace {

struct WasteKindText {
  std::string_view name;
  std::string_view fix;
};

WasteKindText describe_waste_kind(v1::Waste::Kind kind) {
  switch (kind) {
    case v1::Waste::WASTE_DUPLICATE_STRINGS:
      return {"duplicate strings", "share one instance of each value, as String.intern() does"};
    case v1::Waste::WASTE_DUPLICATE_ARRAYS:
      return {"duplicate arrays", "share the constant ones, and allocate buffers on first use"};
    case v1::Waste::WASTE_EMPTY_COLLECTIONS:
      return {"empty collections", "create them on first use"};
    case v1::Waste::WASTE_SPARSE_COLLECTIONS:
      return {"sparse collections", "lower the initial capacity, or trim or copy them"};
    case v1::Waste::WASTE_BOXED_NUMBERS:
      return {"boxed numbers", "use primitive fields, arrays or collections"};
    default:
      return {"other", ""};
  }
}

// The keys and the values of one map have the same holder, so the last step tells them apart.
std::string format_referrer(const v1::Referrer& referrer, bool includes_class) {
  std::string text = referrer.holder();
  if (!referrer.path().empty() && !text.contains(referrer.path().rbegin()->text())) {
    text += " > " + referrer.path().rbegin()->text();
  }
  return includes_class ? std::format("{} ({})", text, referrer.class_name()) : text;
}

class HeapQueryWriter {
 public:
  HeapQueryWriter(const v1::HeapAnalysis& analysis, int max_rows, Style style)
      : analysis_(analysis), max_rows_(max_rows), style_(style) {}

  std::string write() {
    if (!analysis_.query().class_pattern().empty()) write_selection();
    if (analysis_.query().waste()) write_waste();
    if (analysis_.query().threads()) write_threads();
    return std::move(text_);
  }

 private:
  // A quarter of the rows of a table, and at least one, is also shown in detail.
  int get_detail_count() const { return std::max(max_rows_ / 4, 1); }

  std::string format_share(int64_t bytes) const {
    return std::format("{} ({:.0f}%)", format_bytes(bytes), 100.0 * bytes / std::max<int64_t>(analysis_.bytes(), 1));
  }

  void write_heading(std::string_view title, std::string_view rest) {
    text_ += std::format("\n{} {}\n", style_.format_bold(escape_control_characters(title)), rest);
  }

  void write_selection() {
    const v1::ClassSelection& selection = analysis_.selection();
    if (selection.classes().empty()) return write_heading(analysis_.query().class_pattern() + ':', "no instances");
    const bool has_one_class = selection.class_count() == 1;
    write_heading(has_one_class ? selection.classes(0).name() + ':'
                                : std::format("{} ({} classes):", analysis_.query().class_pattern(),
                                              format_count(selection.class_count())),
                  std::format("{} of {}, retaining {}", format_count(selection.instances(), "instance"),
                              format_bytes(selection.shallow_bytes()), format_share(selection.retained_bytes())));
    Table others({">retained", ">instances", "holder"});
    for (int number = 0; const v1::Referrer& referrer : analysis_.referrers() | std::views::take(max_rows_)) {
      if (++number > get_detail_count()) {
        others.add_row({format_bytes(referrer.retained_bytes()), format_count(referrer.instances()),
                        format_referrer(referrer, !has_one_class)});
        continue;
      }
      write_heading(std::format("Holder {}:", number),
                    std::format("{}, {}", format_share(referrer.retained_bytes()),
                                format_instances(referrer.instances(), referrer.class_name())));
      text_ += format_holder_path(referrer.path(), "  held by       ");
      text_ += format_holder_path(referrer.other_path(), "  also held by  ");
    }
    text_ += format_table_section("Other holders", others, style_);

    Table fields({">retained", ">objects", "field"});
    for (const v1::RetainedField& field : selection.fields() | std::views::take(max_rows_)) {
      fields.add_row({format_bytes(field.retained_bytes()), format_count(field.retained_objects()), field.name()});
    }
    text_ += format_table_section("Retained by field", fields, style_);
    if (!fields.empty()) text_ += format_shallow_sizes("Retained by class", selection.contents(), max_rows_, style_);
    if (!has_one_class) text_ += format_shallow_sizes("Matching classes", selection.classes(), max_rows_, style_);
  }

  void write_waste() {
    int64_t total_bytes = 0;
    Table kinds({">wasted", ">objects", "kind", "fix"});
    for (const v1::Waste& total : analysis_.waste_totals()) {
      const auto [name, fix] = describe_waste_kind(total.kind());
      total_bytes += total.wasted_bytes();
      kinds.add_row(
          {format_bytes(total.wasted_bytes()), format_count(total.instances()), std::string(name), std::string(fix)});
    }
    write_heading("Waste:", format_share(total_bytes));
    if (!kinds.empty()) text_ += kinds.format(style_, "  ");
    Table holders({">wasted", ">objects", "kind", "holder"});
    for (const v1::Waste& waste : analysis_.waste() | std::views::take(max_rows_)) {
      holders.add_row({format_bytes(waste.wasted_bytes()), format_count(waste.instances()),
                       std::string(describe_waste_kind(waste.kind()).name),
                       std::format("{} ({})", waste.holder(), waste.class_name())});
    }
    text_ += format_table_section("Waste by holder", holders, style_);
  }

  void write_threads() {
    const v1::ThreadTotals& totals = analysis_.thread_totals();
    write_heading(
        "Threads:",
        std::format(
            "{} is retained by one of {}{}, and {} by several", format_share(totals.retained_bytes()),
            format_count(totals.threads(), "thread"),
            totals.virtual_threads() == 0 ? "" : std::format(" ({} virtual)", format_count(totals.virtual_threads())),
            format_bytes(totals.shared_bytes())));
    Table others({">retained", "thread", "in"});
    for (int number = 0; const v1::HeapThread& thread : analysis_.threads() | std::views::take(max_rows_)) {
      if (++number <= get_detail_count()) {
        write_thread(thread);
        continue;
      }
      const v1::StackFrame* frame = find_application_frame(thread.frames());
      others.add_row({format_bytes(thread.retained_bytes()), thread.name() + (thread.is_virtual() ? " (virtual)" : ""),
                      frame == nullptr ? "" : format_frame(*frame)});
    }
    text_ += format_table_section("Other threads", others, style_);
  }

  // Shows the innermost frame, the application's first frames, and those that retain 1% of the thread's bytes.
  void write_thread(const v1::HeapThread& thread) {
    constexpr int kMaxApplicationFrames = 8;
    const auto is_significant = [&](int64_t bytes) { return bytes > 0 && bytes * 100 >= thread.retained_bytes(); };
    std::string summary = format_share(thread.retained_bytes());
    if (!thread.contents().empty()) {
      summary += std::format(", largest class: {}",
                             format_instances(thread.contents(0).instances(), thread.contents(0).name()));
    }
    write_heading(std::format("{} \"{}\":", thread.is_virtual() ? "Virtual thread" : "Thread", thread.name()), summary);
    Table table({">retained", "frame"});
    int64_t folded_count = 0;
    const auto add_folded_frames = [&] {
      if (folded_count > 0) table.add_row({"", "... " + format_count(std::exchange(folded_count, 0), "frame")});
    };
    for (int application_count = 0; const v1::StackFrame& frame : thread.frames()) {
      const bool is_application = get_origin(frame) == v1::CLASS_ORIGIN_APPLICATION;
      if (is_significant(frame.retained_bytes())) {
        add_folded_frames();
        table.add_row({format_bytes(frame.retained_bytes()),
                       std::format("{} -> {}", format_frame(frame), frame.retained_class())});
      } else if (table.empty() || (is_application && ++application_count <= kMaxApplicationFrames)) {
        add_folded_frames();
        table.add_row({"", format_frame(frame)});
      } else {
        ++folded_count;
      }
      folded_count += frame.omitted_callers();
    }
    add_folded_frames();
    if (is_significant(thread.thread_object_bytes())) {
      table.add_row({format_bytes(thread.thread_object_bytes()), "the Thread object, its task and its thread-locals"});
    }
    if (!table.empty()) text_ += table.format(style_, "  ");
  }

  const v1::HeapAnalysis& analysis_;
  int max_rows_;
  Style style_;
  std::string text_;
};

}  // namespace

std::string format_heap_queries(const v1::HeapAnalysis& analysis, int max_rows, Style style) {
  return HeapQueryWriter(analysis, max_rows, style).write();
}

}  // namespace jvmwatch
