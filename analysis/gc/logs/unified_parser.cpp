#include "analysis/gc/logs/unified_parser.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "analysis/gc/logs/messages.h"
#include "base/text.h"

namespace jvmwatch::gc_logs {
namespace {

v1::Collector parse_collector_announcement(std::string_view message) {
  static constexpr auto kNames = std::to_array<std::pair<std::string_view, v1::Collector>>({
      {"Using Serial", v1::COLLECTOR_SERIAL},
      {"Using Parallel", v1::COLLECTOR_PARALLEL},
      {"Using Concurrent Mark Sweep", v1::COLLECTOR_CMS},
      {"Using G1", v1::COLLECTOR_G1},
      {"Using The Z Garbage Collector", v1::COLLECTOR_ZGC},
      {"Initializing The Z Garbage Collector", v1::COLLECTOR_ZGC},
      {"Using Shenandoah", v1::COLLECTOR_SHENANDOAH},
  });
  for (const auto& [name, collector] : kNames) {
    if (message == name) return collector;
  }
  return v1::COLLECTOR_UNKNOWN;
}

// Without the tags decorator, only its message distinguishes a line of the JVM from one of the application.
bool is_gc_line(const DecoratedLine& line) {
  static constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"Safepoint \"", "Allocation Stall (", "Relocation Stall (",
       "Heap Max Capacity: ", "Max Capacity: ", "Heap address: ", "Heap Region Size: ", "Heap region size: "});
  if (line.tags == "gc" || has_prefix(line.tags, "gc,") || has_prefix(line.tags, "safepoint")) return true;
  if (line.gc_id != kUnknown) return true;
  if (!line.tags.empty()) return false;
  const bool has_time = line.timestamp.uptime || line.timestamp.wall_time;
  return starts_with_any(line.message, kPrefixes) ||
         parse_collector_announcement(trim_spaces(line.message)) != v1::COLLECTOR_UNKNOWN ||
         (has_time && (has_prefix(line.message, "Total time for which") || has_prefix(line.message, "Trigger"))) ||
         (has_prefix(line.message, "Version: ") && line.message.ends_with("(release)"));
}

// The messages with only the tag `gc` that have no figures for the analysis.
bool is_informational(std::string_view message) {
  static constexpr auto kPrefixes = std::to_array<std::string_view>({"Concurrent ",
                                                                     "Using ",
                                                                     "Heuristics ",
                                                                     "Cancel",
                                                                     "Failed to allocate",
                                                                     "Min heap ",
                                                                     "Soft Max ",
                                                                     "Consider ",
                                                                     "Attempt",
                                                                     "Clearing ",
                                                                     "Out Of Memory",
                                                                     "Uncommit",
                                                                     "Pacer ",
                                                                     "Free: ",
                                                                     "Heap ",
                                                                     "Upgrad",
                                                                     "GC locker",
                                                                     "Periodic",
                                                                     "Inconsistency ",
                                                                     "Allocation failed",
                                                                     "Promotion failed",
                                                                     "Concurrent mode",
                                                                     "Global GC ",
                                                                     "Evacuation Reserve"});
  return message.empty() || starts_with_any(message, kPrefixes);
}

// Removes the heap sizes from the end of `text`.
SizeChange consume_trailing_sizes(std::string_view& text) {
  if (!text.ends_with(')')) return {};
  const size_t start = text.rfind(' ') + 1;
  std::string_view token = text.substr(start);
  const auto change = consume_size_change(token);
  if (!change || !token.empty()) return {};
  text = trim_spaces(text.substr(0, start));
  return *change;
}

// Removes generational ZGC's prefix, and returns a suffix for the names of phases.
std::string_view consume_z_generation(std::string_view& text) {
  if (consume_prefix(text, "y: ") || consume_prefix(text, "Y: ")) return " (young)";
  return consume_prefix(text, "O: ") ? " (old)" : "";
}

}  // namespace

bool UnifiedParser::add_line(const SourceLine& source) {
  const std::string_view text = trim_spaces(source.text);
  DecoratedLine line = decorator_parser_.parse_line(text);
  if (!is_gc_line(line)) {
    const size_t index = find_embedded_line(text);
    if (index == text.npos) return false;
    line = decorator_parser_.parse_line(text.substr(index));
    if (!is_gc_line(line)) return false;
  }
  const v1::Collector collector =
      line.gc_id == kUnknown ? parse_collector_announcement(line.message) : v1::COLLECTOR_UNKNOWN;
  if (collector != v1::COLLECTOR_UNKNOWN && writer_.get_collector() != v1::COLLECTOR_UNKNOWN) writer_.start_jvm();
  writer_.detect_id_jump(line.gc_id);
  writer_.set_time(line.timestamp, true);
  if (line.pid != 0) writer_.get_span().run.set_pid(static_cast<int32_t>(line.pid));
  if (collector != v1::COLLECTOR_UNKNOWN) {
    writer_.start_jvm();
    writer_.get_span().run.set_collector(collector);
    return true;
  }
  if (line.gc_id != kUnknown) writer_.record_gc_id(line.gc_id);
  if (!(line.gc_id != kUnknown ? parse_collection_message(line) : parse_other_message(line)))
    writer_.reject_line(source);
  return true;
}

bool UnifiedParser::parse_collection_message(const DecoratedLine& line) {
  std::string_view text = line.message;
  const std::string_view generation = consume_z_generation(text);
  const bool is_debug = line.level == "debug" || line.level == "trace";
  if (consume_prefix(text, "Pause ")) return is_debug || parse_pause(line, text);
  if (has_prefix(text, "User=")) {
    const auto times = parse_cpu_times(text);
    if (times) writer_.add_cpu_times(*times);
    return times.has_value();
  }
  const std::string_view message = trim_spaces(text);
  if (parse_tenuring_message(writer_, message) || parse_z_cycle(line, message)) return true;
  if (is_debug) return true;
  if (message.ends_with("ms") && parse_phase(line, generation, text)) return true;
  if ((line.tags.empty() || line.tags == "gc,heap") && parse_pool(line.gc_id, message)) return true;
  if (message == "To-space exhausted") {
    writer_.get_pending_details(line.gc_id).has_evacuation_failure = true;
    return true;
  }
  return parse_other_message(line);
}

bool UnifiedParser::parse_pause(const DecoratedLine& line, std::string_view text) {
  const auto duration = consume_trailing_duration(text);
  if (!duration) {
    // The line at the start of a pause has neither sizes nor a duration.
    return line.tags.empty() ? !text.contains("->") && !is_digit(text.empty() ? '0' : text.back())
                             : line.tags.contains("start") || line.tags.contains("stats");
  }
  if (line.tags.contains("stats")) return true;
  LogRecord record{.end_time = writer_.get_time(), .duration = *duration, .gc_id = line.gc_id};
  record.heap = consume_trailing_sizes(text);
  if (const int64_t region_count = std::exchange(region_count_, 0); region_count > 0) {
    int64_t& max_bytes = writer_.get_span().max_used_bytes_per_region;
    max_bytes = std::max(max_bytes, record.heap.before / region_count);
  }
  return add_named_pause(writer_, text, record) && !text.contains("->");
}

// "Major Collection (Warmup)" at the start of a cycle. At its end, sizes follow, and from JDK 21 on a duration.
bool UnifiedParser::parse_z_cycle(const DecoratedLine& line, std::string_view text) {
  const bool is_minor = consume_prefix(text, "Minor Collection ");
  if (!is_minor && !consume_prefix(text, "Major Collection ") && !consume_prefix(text, "Garbage Collection "))
    return false;
  const auto cause = consume_parentheses(text);
  if (!cause) return false;
  text = trim_spaces(text);
  if (text == "Aborted") return true;
  LogRecord record{.gc_id = line.gc_id, .type = RecordType::kCycleStart, .is_young_only = is_minor};
  if (!text.empty()) {
    record.type = RecordType::kCycleEnd;
    record.duration = consume_trailing_duration(text).value_or(0ns);
    record.heap = consume_trailing_sizes(text);
    if (record.heap.before == kUnknown) return false;
  }
  record.cause_id = writer_.intern_cause(*cause);
  writer_.get_span().run.set_collector(v1::COLLECTOR_ZGC);
  writer_.add_cycle_record(record);
  return true;
}

// "Eden regions: 4->0(2)" or "DefNew: 2175K(2432K)->256K(2432K) ...".
bool UnifiedParser::parse_pool(int64_t gc_id, std::string_view text) {
  const size_t colon_index = text.find(':');
  if (colon_index == text.npos) return false;
  std::string_view name = text.substr(0, colon_index);
  text = trim_spaces(text.substr(colon_index + 1));
  if (consume_suffix(name, " regions")) {
    constexpr int64_t kMaxRegionCount = 1 << 24;
    const int64_t before = consume_integer(text).value_or(kUnknown);
    const int64_t after = consume_prefix(text, "->") ? consume_integer(text).value_or(kUnknown) : kUnknown;
    if (before == kUnknown || after == kUnknown || std::max(before, after) > kMaxRegionCount) return false;
    LogRecord& details = writer_.get_pending_details(gc_id);
    details.is_in_regions = true;
    if (name == "Old") details.old = {.before = before, .after = after};
    if (name == "Eden" || region_count_ > 0) region_count_ = (name == "Eden" ? 0 : region_count_) + before;
    return true;
  }
  const auto change = consume_size_change(text);
  const Generation generation = change ? identify_generation(writer_, name) : Generation::kNone;
  if (generation == Generation::kNone) return false;
  LogRecord& details = writer_.get_pending_details(gc_id);
  (generation == Generation::kYoung ? details.young : details.old) =
      GenerationChange{.before = change->before, .after = change->after};
  return true;
}

bool UnifiedParser::parse_phase(const DecoratedLine& line, std::string_view generation, std::string_view text) {
  // Deeper indentation marks a part of a phase.
  if (has_prefix(text, "   ")) return false;
  if (!line.tags.empty() && line.tags != "gc" && line.tags != "gc,phases" && line.tags != "gc,marking") return false;
  const auto duration = consume_trailing_duration(text);
  if (!duration) return false;
  const LogRecord record{.duration = *duration, .heap = consume_trailing_sizes(text)};
  std::string_view name = trim_spaces(text.substr(0, text.find('(')));
  consume_suffix(name, ":");
  if (name.empty() || (!has_prefix(name, "Phase ") && std::ranges::any_of(name, is_digit))) return false;
  add_named_phase(writer_, generation, name, record);
  // Only concurrent phases have the tag `gc` alone, so anything else may be a new kind of pause.
  return line.tags != "gc" || has_prefix(name, "Concurrent") || writer_.get_collector() == v1::COLLECTOR_SHENANDOAH;
}

bool UnifiedParser::parse_other_message(const DecoratedLine& line) {
  std::string_view message = line.message;
  consume_z_generation(message);
  if (has_prefix(message, "Safepoint \"") || has_prefix(message, "Total time for which"))
    return parse_safepoint_message(writer_, message);
  if (has_prefix(message, "Allocation Stall (") || has_prefix(message, "Relocation Stall (")) {
    const bool is_allocation = has_prefix(message, "Allocation");
    const auto duration = consume_trailing_duration(message);
    if (duration && is_allocation) writer_.add_value(kStallTime, to_nanos(*duration));
    return duration || line.level != "info";
  }
  if (parse_heap_configuration(message) || parse_shenandoah_trigger(writer_, message)) return true;
  if (line.gc_id == kUnknown && message.ends_with("ms") && consume_prefix(message, "Pause "))
    return parse_pause(line, message);
  // Other tags and levels only add detail. So do Shenandoah's many remarks on its heuristics.
  return line.tags != "gc" || (!line.level.empty() && line.level != "info") || is_informational(message) ||
         (writer_.get_collector() == v1::COLLECTOR_SHENANDOAH && !message.contains("->"));
}

bool UnifiedParser::parse_heap_configuration(std::string_view message) {
  LogSpan& span = writer_.get_span();
  if (consume_prefix(message, "Version: ")) {
    if (span.records.empty())
      span.run.set_runtime_version(to_valid_utf8(message.substr(0, std::min<size_t>(message.find(' '), 80))));
  } else if (consume_prefix(message, "Heap Max Capacity: ") || consume_prefix(message, "Max Capacity: ")) {
    if (span.run.max_heap_bytes() == 0) span.run.set_max_heap_bytes(consume_size(message).value_or(0));
  } else if (has_prefix(message, "Heap address: ")) {
    message = find_text_after(message, "size: ");
    const auto mebibytes = static_cast<int32_t>(consume_integer(message).value_or(0));
    if (span.run.max_heap_bytes() == 0 && mebibytes > 0) span.run.set_max_heap_bytes(int64_t{mebibytes} << 20);
  } else if (consume_prefix(message, "Heap Region Size: ") || consume_prefix(message, "Heap region size: ")) {
    if (span.region_bytes == 0) span.region_bytes = consume_size(message).value_or(0);
  } else {
    return false;
  }
  return true;
}

}  // namespace jvmwatch::gc_logs
