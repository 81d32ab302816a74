#include "exporters/text/event_text.h"

#include <chrono>
#include <format>

#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "proto/enum_names.h"

namespace jvmwatch {
namespace {

std::string format_optional_bytes(bool is_known, int64_t bytes) { return is_known ? format_bytes(bytes) : "?"; }

std::string format_pool_changes(const google::protobuf::RepeatedPtrField<v1::PoolChange>& pools) {
  std::string text;
  for (const v1::PoolChange& pool : pools) {
    text += std::format(", {} {}->{}", pool.name(), format_optional_bytes(pool.has_before_bytes(), pool.before_bytes()),
                        format_optional_bytes(pool.has_after_bytes(), pool.after_bytes()));
  }
  return text;
}

double to_millis(int64_t nanos) { return std::chrono::duration<double, std::milli>(from_nanos(nanos)).count(); }

std::string format_pause(const v1::GcPause& pause) {
  std::string text = "gc] Pause " + format_enum(pause.kind());
  if (!pause.cause().empty()) text += std::format(" ({})", pause.cause());
  text += std::format(" {:.3f}ms by {}", to_millis(pause.duration_nanos()), pause.collector());
  if (pause.has_cpu_nanos()) text += std::format(", cpu {:.3f}ms", to_millis(pause.cpu_nanos()));
  return text + format_pool_changes(pause.pools());
}

std::string format_sample(const v1::Sample& sample) {
  std::string text = "sample] heap " + format_optional_bytes(sample.heap().has_used(), sample.heap().used());
  if (sample.non_heap().has_used()) text += ", non-heap " + format_bytes(sample.non_heap().used());
  if (sample.process().has_resident_bytes()) text += ", rss " + format_bytes(sample.process().resident_bytes());
  if (sample.threads().has_live()) text += std::format(", {} threads", sample.threads().live());
  if (sample.has_classes())
    text += std::format(", {} classes", sample.classes().loaded() - sample.classes().unloaded());
  if (sample.dropped_events() > 0) text += std::format(", {} events dropped so far", sample.dropped_events());
  return text;
}

std::string format_event_body(const v1::Event& event) {
  switch (event.kind_case()) {
    case v1::Event::kGcPause:
      return format_pause(event.gc_pause());
    case v1::Event::kGcCycle:
      return std::format("gc] Concurrent cycle {:.0f}ms by {}{}", to_millis(event.gc_cycle().duration_nanos()),
                         event.gc_cycle().collector(), format_pool_changes(event.gc_cycle().pools()));
    case v1::Event::kClassLoad:
      return std::format("class] Load {} by {}", event.class_load().name(), event.class_load().loader());
    case v1::Event::kClassUnload:
      return "class] Unload " + event.class_unload().name();
    case v1::Event::kThreadStart:
      return std::format("thread] Start \"{}\"", event.thread_start().name());
    case v1::Event::kThreadEnd:
      return std::format("thread] End \"{}\"", event.thread_end().name());
    case v1::Event::kResourceExhausted:
      return std::format("oom] Out of {} ({}) in \"{}\"", format_enum(event.resource_exhausted().resource()),
                         event.resource_exhausted().description(), event.resource_exhausted().thread());
    case v1::Event::kSample:
      return format_sample(event.sample());
    case v1::Event::kVmExit:
      return "vm] Exit";
    case v1::Event::KIND_NOT_SET:
      break;
  }
  return "unknown] Event kind from a newer agent";
}

}  // namespace

std::string format_event(const v1::Event& event) {
  const auto time = std::chrono::floor<std::chrono::milliseconds>(from_nanos<UnixTime>(event.time_unix_nanos()));
  return std::format("[{:%FT%T}Z][{:.3f}s][{}", time, to_seconds(from_nanos(event.uptime_nanos())),
                     escape_control_characters(format_event_body(event)));
}

}  // namespace jvmwatch
