#pragma once

#include <optional>
#include <string_view>

#include "analysis/gc/logs/span_writer.h"

// The messages that unified logs and those of JDK 6 to 8 have in common.
namespace jvmwatch::gc_logs {

// `description` is the text between "Pause " and the sizes, such as "Young (Normal) (G1 Evacuation Pause)". `record`
// has the times, the heap sizes and the id. Returns false if the name is unknown; the pause still counts.
bool add_named_pause(SpanWriter& writer, std::string_view description, LogRecord record);

// `name` is such as "Concurrent cleanup". `generation` is a suffix for it, such as " (old)", or empty.
void add_named_phase(SpanWriter& writer, std::string_view generation, std::string_view name, const LogRecord& record);

// Each returns false if `message` is of another kind.
bool parse_safepoint_message(SpanWriter& writer, std::string_view message);
bool parse_tenuring_message(SpanWriter& writer, std::string_view message);
bool parse_shenandoah_trigger(SpanWriter& writer, std::string_view message);

// "User=0.01s Sys=0.00s Real=0.01s" or "user=0.01 sys=0.00, real=0.01 secs".
std::optional<CpuTimes> parse_cpu_times(std::string_view text);

enum class Generation : uint8_t { kNone, kYoung, kOld };

// Identifies the generation by its name, such as "PSYoungGen", and records the collector that the name implies.
Generation identify_generation(SpanWriter& writer, std::string_view name);

}  // namespace jvmwatch::gc_logs
