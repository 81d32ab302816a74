#include "analysis/gc/logs/messages.h"

#include <algorithm>
#include <array>
#include <string>

namespace jvmwatch::gc_logs {
namespace {

struct PauseName {
  std::string_view phase_name;  // "Pause " and the name
  v1::PauseKind kind = v1::PAUSE_KIND_CONCURRENT_PHASE;
  v1::Collector collector = v1::COLLECTOR_UNKNOWN;  // If only one has this pause
  CycleStage stage = CycleStage::kNone;

  std::string_view get_name() const { return phase_name.substr(std::string_view("Pause ").size()); }
};

constexpr v1::PauseKind kInCycle = v1::PAUSE_KIND_CONCURRENT_PHASE;
constexpr auto kPauseNames = std::to_array<PauseName>({
    {"Pause Young", v1::PAUSE_KIND_YOUNG},
    {"Pause Full", v1::PAUSE_KIND_FULL},
    {"Pause Mixed", v1::PAUSE_KIND_MIXED, v1::COLLECTOR_G1},
    {"Pause Remark"},
    {"Pause Cleanup", kInCycle, v1::COLLECTOR_G1, CycleStage::kEndOfMarking},
    {"Pause Initial Mark"},
    {"Pause Mark Start", kInCycle, v1::COLLECTOR_ZGC},
    {"Pause Mark End", kInCycle, v1::COLLECTOR_ZGC},
    {"Pause Relocate Start", kInCycle, v1::COLLECTOR_ZGC},
    {"Pause Init Mark", kInCycle, v1::COLLECTOR_SHENANDOAH, CycleStage::kFirstPause},
    {"Pause Final Mark", kInCycle, v1::COLLECTOR_SHENANDOAH},
    {"Pause Init Update Refs", kInCycle, v1::COLLECTOR_SHENANDOAH},
    {"Pause Final Update Refs", kInCycle, v1::COLLECTOR_SHENANDOAH, CycleStage::kLastPause},
    {"Pause Final Roots", kInCycle, v1::COLLECTOR_SHENANDOAH, CycleStage::kLastPause},
    {"Pause Final Evac", kInCycle, v1::COLLECTOR_SHENANDOAH, CycleStage::kLastPause},
    {"Pause Init Traversal", kInCycle, v1::COLLECTOR_SHENANDOAH, CycleStage::kFirstPause},
    {"Pause Final Traversal", kInCycle, v1::COLLECTOR_SHENANDOAH, CycleStage::kLastPause},
    {"Pause Verify", kInCycle, v1::COLLECTOR_SHENANDOAH},
    {"Pause Degenerated GC", v1::PAUSE_KIND_FULL, v1::COLLECTOR_SHENANDOAH},
});

// Applies the parenthesized qualifiers of a young, mixed or full pause, and returns the one that is its cause.
std::string_view apply_qualifiers(SpanWriter& writer, std::string_view text, LogRecord& record) {
  std::string_view cause;
  for (text = trim_spaces(text); const auto qualifier = consume_parentheses(text); text = trim_spaces(text)) {
    if (*qualifier == "Mixed") record.kind = v1::PAUSE_KIND_MIXED;
    if (*qualifier == "Normal" || *qualifier == "Mixed" || *qualifier == "Prepare Mixed" ||
        *qualifier == "Concurrent Start" || *qualifier == "Concurrent End") {
      writer.get_span().run.set_collector(v1::COLLECTOR_G1);
    } else if (qualifier->starts_with("Evacuation Failure")) {
      // Pinned regions cannot be evacuated, however much space is free.
      record.has_evacuation_failure = *qualifier != "Evacuation Failure: Pinned";
    } else {
      cause = *qualifier;
    }
  }
  if (has_prefix(cause, "G1 ")) writer.get_span().run.set_collector(v1::COLLECTOR_G1);
  if (cause == "Ergonomics") writer.get_span().run.set_collector(v1::COLLECTOR_PARALLEL);
  return cause;
}

}  // namespace

bool add_named_pause(SpanWriter& writer, std::string_view description, LogRecord record) {
  const auto name = std::ranges::find_if(
      kPauseNames, [&](const PauseName& candidate) { return has_prefix(description, candidate.get_name()); });
  if (name == kPauseNames.end()) {
    // At level debug, ZGC on JDK 11 logs each thread's parts of a pause, with the thread's name.
    if (writer.get_collector() == v1::COLLECTOR_ZGC && description.ends_with(')')) return true;
    record.cause_id = writer.intern_cause(description);
    writer.add_pause(record);
    return false;
  }
  const std::string_view qualifiers = description.substr(name->get_name().size());
  record.kind = name->kind;
  record.stage = name->stage;
  if (name->collector != v1::COLLECTOR_UNKNOWN) writer.get_span().run.set_collector(name->collector);
  if (name->get_name() == "Initial Mark") {
    // On JDK 9 and 10, G1's initial mark is a young pause. That of CMS has no cause.
    if (qualifiers.contains('(')) record.kind = v1::PAUSE_KIND_YOUNG;
    writer.get_span().run.set_collector(qualifiers.contains('(') ? v1::COLLECTOR_G1 : v1::COLLECTOR_CMS);
  }
  if (record.kind == kInCycle) {
    record.cause_id = writer.intern_cause(name->get_name());
    record.is_young_only =
        name->stage == CycleStage::kFirstPause &&
        (qualifiers.contains("(Young") || qualifiers.contains("(Old") || qualifiers.contains("(Boot"));
  } else if (name->collector == v1::COLLECTOR_SHENANDOAH) {
    record.cause_id = writer.intern_cause("Allocation Failure");
    // It has not collected the old generation, so the heap after it does not measure the live set.
    if (qualifiers.contains("(Young")) record.heap.after = kUnknown;
  } else {
    record.cause_id = writer.intern_cause(apply_qualifiers(writer, qualifiers, record));
  }
  writer.add_pause(record);
  if (record.kind == kInCycle) writer.add_phase(name->phase_name, record.duration);
  return true;
}

void add_named_phase(SpanWriter& writer, std::string_view generation, std::string_view name, const LogRecord& record) {
  static constexpr auto kFreeingPhases =
      std::to_array<std::string_view>({"Concurrent cleanup", "Concurrent evacuation", "Concurrent update ref"});
  if (has_prefix(name, "Concurrent")) writer.skip_cpu_times();
  if (name == "Concurrent Cycle" || name == "Concurrent Mark Cycle" || name == "Concurrent Undo Cycle")
    return writer.add_cycle_record({.duration = record.duration, .type = RecordType::kCycleEnd});
  if (generation.empty()) {
    writer.add_phase(name, record.duration);
  } else {
    writer.add_phase(std::string(name) += generation, record.duration);
  }
  if (name == "Concurrent Sweep") writer.add_cycle_record({.type = RecordType::kCycleEnd});
  if (record.heap.before != kUnknown && starts_with_any(name, kFreeingPhases))
    writer.add_cycle_record({.heap = record.heap, .type = RecordType::kCycleProgress});
}

bool parse_safepoint_message(SpanWriter& writer, std::string_view message) {
  std::string_view total_text, reaching_text;
  if (consume_prefix(message, "Total time for which application threads were stopped: ")) {
    total_text = message;
    reaching_text = find_text_after(message, "Stopping threads took: ");
  } else if (has_prefix(message, "Safepoint \"")) {
    reaching_text = find_text_after(message, "Reaching safepoint: ");
    total_text = find_text_after(reaching_text, "Total: ");
  }
  const auto total = consume_duration(total_text);
  if (!total) return false;
  writer.add_value(kSafepointTime, to_nanos(*total));
  if (const auto duration = consume_duration(reaching_text)) writer.add_value(kTimeToSafepoint, to_nanos(*duration));
  return true;
}

bool parse_tenuring_message(SpanWriter& writer, std::string_view message) {
  if (has_prefix(message, "Desired survivor size ")) {
    std::string_view text = find_text_after(message, "new threshold ");
    if (const auto threshold = consume_integer(text)) writer.add_value(kTenuringThreshold, *threshold);
    return true;
  }
  if (!consume_prefix(message, "- age ")) return false;
  message = trim_spaces(message);
  const int64_t age = consume_integer(message).value_or(0);
  message = find_text_after(message, ":");
  const auto bytes = consume_integer(message);
  if (bytes && age >= 1 && age <= kFirstPhase - kFirstAge)
    writer.add_value(static_cast<uint16_t>(kFirstAge + age - 1), *bytes);
  return true;
}

bool parse_shenandoah_trigger(SpanWriter& writer, std::string_view message) {
  static constexpr auto kCauses =
      std::to_array<std::string_view>({"System.gc()", "Allocation Failure", "Metadata GC Threshold",
                                       "Diagnostic Command", "Heap Inspection Initiated GC", "Heap Dump Initiated GC",
                                       "JvmtiEnv ForceGarbageCollection", "CodeCache GC Threshold"});
  if (!has_prefix(message, "Trigger: ") && !has_prefix(message, "Trigger (")) return false;
  const auto cause = std::ranges::find_if(kCauses, [&](std::string_view text) { return message.contains(text); });
  writer.add_cycle_record({.cause_id = writer.intern_cause(cause == kCauses.end() ? "Concurrent GC" : *cause),
                           .type = RecordType::kCycleStart});
  return true;
}

std::optional<CpuTimes> parse_cpu_times(std::string_view text) {
  CpuTimes times;
  for (Duration* time : {&times.user, &times.system, &times.real}) {
    text = find_text_after(text, "=");
    const auto value = consume_seconds(text);
    if (!value || text.empty()) return std::nullopt;
    *time = *value;
  }
  return times;
}

Generation identify_generation(SpanWriter& writer, std::string_view name) {
  struct GenerationName {
    std::string_view name;
    Generation generation;
    v1::Collector collector;
  };
  static constexpr auto kNames = std::to_array<GenerationName>({
      {"PSYoungGen", Generation::kYoung, v1::COLLECTOR_PARALLEL},
      {"ParOldGen", Generation::kOld, v1::COLLECTOR_PARALLEL},
      {"PSOldGen", Generation::kOld, v1::COLLECTOR_PARALLEL},
      {"DefNew", Generation::kYoung, v1::COLLECTOR_SERIAL},
      {"Tenured", Generation::kOld, v1::COLLECTOR_SERIAL},
      {"ParNew", Generation::kYoung, v1::COLLECTOR_CMS},
      {"ASParNew", Generation::kYoung, v1::COLLECTOR_CMS},
      {"CMS", Generation::kOld, v1::COLLECTOR_CMS},
      {"ASCMS", Generation::kOld, v1::COLLECTOR_CMS},
  });
  const auto found = std::ranges::find(kNames, name, &GenerationName::name);
  if (found == kNames.end()) return Generation::kNone;
  // DefNew and ParNew each combine with either old generation.
  if (!name.ends_with("New") || writer.get_collector() == v1::COLLECTOR_UNKNOWN)
    writer.get_span().run.set_collector(found->collector);
  return found->generation;
}

}  // namespace jvmwatch::gc_logs
