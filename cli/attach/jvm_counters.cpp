#include "cli/attach/jvm_counters.h"

#include "base/text.h"
#include "cli/attach/agent_client.h"
#include "jvmwatch/v1/inspection.pb.h"
#include "os/file.h"

namespace jvmwatch {
namespace {

constexpr const char* kEden = "sun.gc.generation.0.space.0";
constexpr const char* kSurvivor0 = "sun.gc.generation.0.space.1";
constexpr const char* kSurvivor1 = "sun.gc.generation.0.space.2";
constexpr const char* kOld = "sun.gc.generation.1.space.0";

// G1 adds a few bytes to each capacity, so that none is zero.
int64_t remove_padding(int64_t capacity) { return capacity / 1024 * 1024; }

// A starting JVM creates the file before it writes the header.
PerfCounters parse_counters_or_empty(std::string_view bytes) {
  try {
    return PerfCounters(bytes);
  } catch (const std::runtime_error&) {
    return {};
  }
}

}  // namespace

JvmCounters::JvmCounters(std::string bytes) : bytes_(std::move(bytes)), counters_(parse_counters_or_empty(bytes_)) {}

JvmCounters JvmCounters::read(const JvmProcess& jvm) {
  std::string bytes = jvm.read_counters();
  if (bytes.empty() && jvm.has_agent_library() && jvm.read_status()) {
    if (auto copy = try_send_agent_request<v1::InspectionResult>(jvm.get_pid(), v1::CountersRequest()))
      bytes = copy->output();
  }
  return JvmCounters(std::move(bytes));
}

std::string JvmCounters::get_main() const {
  return to_valid_utf8(split(counters_.get_string("sun.rt.javaCommand"), ' ').front());
}

std::string JvmCounters::get_java_version() const {
  return to_valid_utf8(counters_.get_string("java.property.java.version"));
}

int JvmCounters::get_jdk_version() const {
  const std::string version = get_java_version();
  return static_cast<int>(find_number_after(version, version.starts_with("1.") ? "1." : "").value_or(0));
}

v1::Collector JvmCounters::get_collector() const {
  const std::string_view policy = counters_.get_string("sun.gc.policy.name");
  if (policy == "GarbageFirst") return v1::COLLECTOR_G1;
  if (policy.ends_with(":CMS")) return v1::COLLECTOR_CMS;
  if (policy.starts_with("ParScav")) return v1::COLLECTOR_PARALLEL;
  if (policy.ends_with(":MSC")) return v1::COLLECTOR_SERIAL;
  if (counters_.get_string("sun.gc.collector.0.name").starts_with("Shenandoah")) return v1::COLLECTOR_SHENANDOAH;
  // JDK 11's ZGC names no collector. Only the generation name distinguishes it from Epsilon.
  if (counters_.get_string("sun.gc.generation.1.name") == "old") return v1::COLLECTOR_ZGC;
  return v1::COLLECTOR_UNKNOWN;
}

std::optional<Duration> JvmCounters::get_duration(std::string_view ticks_counter) const {
  const auto ticks = counters_.get_number(ticks_counter);
  const int64_t frequency = counters_.get_number("sun.os.hrt.frequency").value_or(0);
  if (!ticks || frequency <= 0) return std::nullopt;
  return std::chrono::duration_cast<Duration>(static_cast<double>(*ticks) *
                                              (Duration(1s) / static_cast<double>(frequency)));
}

std::optional<Uptime> JvmCounters::get_uptime() const {
  const std::chrono::milliseconds start_since_epoch(counters_.get_number("sun.rt.createVmBeginTime").value_or(0));
  const Duration now_since_epoch = UnixClock::now().time_since_epoch();
  // Compared in milliseconds, because a corrupt counter could overflow nanoseconds.
  if (start_since_epoch <= 0ms || start_since_epoch > std::chrono::floor<std::chrono::milliseconds>(now_since_epoch)) {
    return std::nullopt;
  }
  return Uptime(now_since_epoch - start_since_epoch);
}

std::optional<Duration> JvmCounters::get_total_pause_time() const {
  std::optional<Duration> total;
  for (int i = 0; i < 3; ++i) {
    if (const auto time = get_duration(std::format("sun.gc.collector.{}.time", i))) total = total.value_or(0ns) + *time;
  }
  // Shenandoah's counters include concurrent work, and JDK 11's ZGC has none.
  return !total || get_collector() == v1::COLLECTOR_SHENANDOAH ? get_duration("sun.rt.safepointTime") : total;
}

std::optional<int64_t> JvmCounters::get_heap_used_bytes() const {
  int64_t total = 0;
  for (const std::string space : {kEden, kSurvivor0, kSurvivor1, kOld}) {
    total += counters_.get_number(space + ".used").value_or(0);
  }
  // Zero means unknown: some collectors write these counters only once they have run.
  return total > 0 ? std::optional(total) : std::nullopt;
}

std::optional<int64_t> JvmCounters::get_heap_max_bytes() const {
  const auto old = counters_.get_number("sun.gc.generation.1.maxCapacity");
  const v1::Collector kind = get_collector();
  const bool has_fixed_generations =
      kind == v1::COLLECTOR_SERIAL || kind == v1::COLLECTOR_PARALLEL || kind == v1::COLLECTOR_CMS;
  if (!old) return std::nullopt;
  return remove_padding(*old) +
         (has_fixed_generations ? counters_.get_number("sun.gc.generation.0.maxCapacity").value_or(0) : 0);
}

v1::JvmStatistics JvmCounters::get_statistics() const {
  using Statistics = v1::JvmStatistics;
  Statistics result;
  if (const auto uptime = get_uptime()) result.set_uptime_nanos(to_nanos(*uptime));
  result.set_collector(get_collector());

  const auto add_space = [&](const std::string& name, v1::Space* (Statistics::*field)()) {
    const auto used = counters_.get_number(name + ".used"), capacity = counters_.get_number(name + ".capacity");
    if (!used || !capacity) return;
    (result.*field)()->set_used_bytes(*used);
    (result.*field)()->set_capacity_bytes(remove_padding(*capacity));
  };
  add_space(kSurvivor0, &Statistics::mutable_survivor0);
  add_space(kSurvivor1, &Statistics::mutable_survivor1);
  add_space(kEden, &Statistics::mutable_eden);
  add_space(kOld, &Statistics::mutable_old);
  // These read zero until the first collection.
  if (counters_.get_number("sun.gc.metaspace.used") > 0) {
    add_space("sun.gc.metaspace", &Statistics::mutable_metaspace);
    add_space("sun.gc.compressedclassspace", &Statistics::mutable_class_space);
  }

  const auto add_collections = [&](const std::string& name, v1::Collections* (Statistics::*field)()) {
    if (const auto count = counters_.get_number(name + ".invocations")) (result.*field)()->set_count(*count);
    if (const auto time = get_duration(name + ".time")) (result.*field)()->set_nanos(to_nanos(*time));
  };
  add_collections("sun.gc.collector.0", &Statistics::mutable_young_collections);
  add_collections("sun.gc.collector.1", &Statistics::mutable_full_collections);
  add_collections("sun.gc.collector.2", &Statistics::mutable_concurrent_collections);

  const auto get_cause = [&](const char* name) {
    return counters_.get_string(name) == "No GC" ? "" : to_valid_utf8(counters_.get_string(name));
  };
  result.set_last_cause(get_cause("sun.gc.lastCause"));
  result.set_current_cause(get_cause("sun.gc.cause"));
  if (const auto loaded = counters_.get_number("java.cls.loadedClasses")) {
    const auto get_number_or_zero = [&](const char* name) { return counters_.get_number(name).value_or(0); };
    result.mutable_classes()->set_loaded(*loaded + get_number_or_zero("java.cls.sharedLoadedClasses"));
    result.mutable_classes()->set_unloaded(get_number_or_zero("java.cls.unloadedClasses") +
                                           get_number_or_zero("java.cls.sharedUnloadedClasses"));
  }
  if (const auto threads = counters_.get_number("java.threads.live")) result.set_threads(*threads);
  return result;
}

}  // namespace jvmwatch
