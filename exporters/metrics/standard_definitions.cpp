#include "exporters/metrics/standard_definitions.h"

#include <algorithm>
#include <map>

#include "analysis/gc/pools.h"
#include "base/time.h"
#include "proto/buckets.h"

namespace jvmwatch::metric_definitions {
namespace {

using v1::Measures;

// The name of CompilationMXBean is fixed when HotSpot is built.
constexpr std::string_view kCompilerName = "HotSpot 64-Bit Tiered Compilers";

struct UsageField {
  bool (v1::MemoryUsage::*has_bytes)() const;
  int64_t (v1::MemoryUsage::*get_bytes)() const;

  void add_series(const v1::MemoryUsage& usage, SeriesWriter& output, SeriesWriter::Dimensions dimensions) const {
    const int64_t size = (usage.*get_bytes)();
    output.add_series_if((usage.*has_bytes)() && (size >= 0 || output.get_conventions().exports_undefined_sizes), size,
                         dimensions);
  }
};

constexpr UsageField kUsed{&v1::MemoryUsage::has_used, &v1::MemoryUsage::used};
constexpr UsageField kCommitted{&v1::MemoryUsage::has_committed, &v1::MemoryUsage::committed};
constexpr UsageField kMax{&v1::MemoryUsage::has_max, &v1::MemoryUsage::max};
constexpr UsageField kInit{&v1::MemoryUsage::has_init, &v1::MemoryUsage::init};

template <const UsageField& field>
void write_by_area(const Measures& measures, SeriesWriter& output) {
  field.add_series(measures.sample().heap(), output, {"heap"});
  field.add_series(measures.sample().non_heap(), output, {output.get_conventions().non_heap});
}

template <const UsageField& field, bool kIsAfterGc = false>
void write_by_pool(const Measures& measures, SeriesWriter& output) {
  for (const v1::MemoryPool& pool : measures.sample().pools()) {
    const std::string_view area = is_heap(pool.role()) ? "heap" : output.get_conventions().non_heap;
    field.add_series(kIsAfterGc ? pool.collection_usage() : pool.usage(), output, {pool.name(), area});
  }
}

double get_long_lived_max_bytes(const Measures& measures) {
  const v1::MemoryPool* pool = find_pool(measures.sample(), v1::POOL_ROLE_OLD);
  return pool == nullptr ? 0 : static_cast<double>(pool->usage().max());
}

// A concurrent collector frees memory while the application allocates, so pool growth underestimates allocation.
void write_young_allocated(const Measures& measures, SeriesWriter& output) {
  if (is_concurrent(measures.run().collector())) {
    return output.add_series_if(measures.sample().has_allocated_bytes(), measures.sample().allocated_bytes());
  }
  if (const v1::MemoryPool* eden = find_pool(measures.sample(), v1::POOL_ROLE_EDEN)) {
    output.add_series(eden->allocated_bytes());
  }
}

// Micrometer's rule, by which G1's marking pauses are concurrent and the cycles of JDK 11's ZGC are not.
bool is_concurrent_series(const v1::CollectionSeries& series) {
  return series.cause() == "No GC" || series.collector().ends_with("Cycles");
}

template <bool kIsConcurrent, bool kIsMaximum>
void write_by_cause(const Measures& measures, SeriesWriter& output) {
  for (const v1::CollectionSeries& series : measures.collections()) {
    if (is_concurrent_series(series) != kIsConcurrent) continue;
    const SeriesWriter::Dimensions dimensions{series.collector(), series.action(), series.cause()};
    if (kIsMaximum) {
      output.add_series(to_seconds(from_nanos(series.longest_recent_nanos())), dimensions);
    } else {
      output.add_series({series.count(), to_seconds(from_nanos(series.nanos()))}, dimensions);
    }
  }
}

void write_by_action(const Measures& measures, SeriesWriter& output) {
  struct Totals {
    int64_t count;
    Duration duration;
    std::array<int64_t, kCollectionBounds.size() + 1> buckets;
  };
  std::map<std::pair<std::string_view, std::string_view>, Totals> actions;
  for (const v1::CollectionSeries& series : measures.collections()) {
    Totals& totals = actions[{series.collector(), series.action()}];
    totals.count += series.count();
    totals.duration += from_nanos(series.nanos());
    std::ranges::transform(totals.buckets, series.buckets(), totals.buckets.begin(), std::plus());
  }
  for (const auto& [key, totals] : actions) {
    output.add_series({totals.count, to_seconds(totals.duration), kCollectionBounds, totals.buckets},
                      {key.first, key.second});
  }
}

void write_by_state(const Measures& measures, SeriesWriter& output) {
  const auto& states = measures.sample().threads().states();
  std::array<int64_t, v1::ThreadState_ARRAYSIZE> threads{};
  for (const v1::ThreadStateCount& entry : states) threads.at(entry.state()) += entry.threads();
  for (size_t state = 0; state < threads.size(); ++state) {
    const std::string_view name = output.get_conventions().thread_states[state];
    output.add_series_if(!states.empty() && !name.empty(), threads[state], {name});
  }
}

void write_by_state_and_daemon(const Measures& measures, SeriesWriter& output) {
  for (const v1::ThreadStateCount& entry : measures.sample().threads().states()) {
    output.add_series(entry.threads(),
                      {output.get_conventions().thread_states.at(entry.state()), entry.daemon() ? "true" : "false"});
  }
}

}  // namespace

constexpr MetricDefinition kAreaUsed{"Bytes in use.", write_by_area<kUsed>};
constexpr MetricDefinition kAreaCommitted{"Bytes committed.", write_by_area<kCommitted>};
constexpr MetricDefinition kAreaMax{"Limit in bytes.", write_by_area<kMax>};
constexpr MetricDefinition kAreaInit{"Initial bytes.", write_by_area<kInit>};

constexpr MetricDefinition kPoolUsed{"Bytes in use.", write_by_pool<kUsed>};
constexpr MetricDefinition kPoolCommitted{"Bytes committed.", write_by_pool<kCommitted>};
constexpr MetricDefinition kPoolMax{"Limit in bytes.", write_by_pool<kMax>};
constexpr MetricDefinition kPoolInit{"Initial bytes.", write_by_pool<kInit>};
constexpr MetricDefinition kPoolUsedAfterGc{"Bytes in use after the last collection.", write_by_pool<kUsed, true>};
constexpr MetricDefinition kPoolCommittedAfterGc{"Bytes committed after the last collection.",
                                                 write_by_pool<kCommitted, true>};
constexpr MetricDefinition kPoolMaxAfterGc{"Limit in bytes after the last collection.", write_by_pool<kMax, true>};
constexpr MetricDefinition kPoolInitAfterGc{"Initial bytes after the last collection.", write_by_pool<kInit, true>};
constexpr MetricDefinition kPoolAllocated{
    "Bytes by which the pool has grown.", [](const Measures& measures, SeriesWriter& output) {
      for (const auto& pool : measures.sample().pools()) {
        output.add_series_if(pool.has_allocated_bytes(), pool.allocated_bytes(), {pool.name()});
      }
    }};

constexpr MetricDefinition kBufferUsed{"Bytes used by the pool's buffers.",
                                       [](const Measures& measures, SeriesWriter& output) {
                                         for (const auto& pool : measures.sample().buffer_pools()) {
                                           output.add_series(pool.used_bytes(), {pool.name()});
                                         }
                                       }};
constexpr MetricDefinition kBufferCapacity{"Capacity of the pool's buffers.",
                                           [](const Measures& measures, SeriesWriter& output) {
                                             for (const auto& pool : measures.sample().buffer_pools()) {
                                               output.add_series(pool.capacity_bytes(), {pool.name()});
                                             }
                                           }};
constexpr MetricDefinition kBufferCount{"Buffers in the pool.", [](const Measures& measures, SeriesWriter& output) {
                                          for (const auto& pool : measures.sample().buffer_pools()) {
                                            output.add_series(pool.buffers(), {pool.name()});
                                          }
                                        }};

constexpr MetricDefinition kNativeReserved{"Reserved, by Native Memory Tracking.",
                                           [](const Measures& measures, SeriesWriter& output) {
                                             for (const auto& pool : measures.sample().native_memory()) {
                                               output.add_series(pool.reserved_bytes(), {pool.category()});
                                             }
                                           }};
constexpr MetricDefinition kNativeCommitted{"Committed, by Native Memory Tracking.",
                                            [](const Measures& measures, SeriesWriter& output) {
                                              for (const auto& pool : measures.sample().native_memory()) {
                                                output.add_series(pool.committed_bytes(), {pool.category()});
                                              }
                                            }};

constexpr MetricDefinition kCollectorTime{"Collections and their time, concurrent cycles included.",
                                          [](const Measures& measures, SeriesWriter& output) {
                                            for (const auto& gc : measures.sample().collectors()) {
                                              output.add_series({gc.collections(), gc.millis() / 1e3}, {gc.name()});
                                            }
                                          }};
constexpr MetricDefinition kCollectionDuration{"Collections and their time, concurrent cycles included.",
                                               write_by_action};
constexpr MetricDefinition kPauseTime{"Collections that stopped the application.", write_by_cause<false, false>};
constexpr MetricDefinition kMaxPause{"Maximum recent pause duration.", write_by_cause<false, true>};
constexpr MetricDefinition kConcurrentTime{"Concurrent cycles and their phases.", write_by_cause<true, false>};
constexpr MetricDefinition kMaxConcurrentTime{"Maximum recent concurrent phase duration.", write_by_cause<true, true>};

constexpr MetricDefinition kYoungAllocated{"Bytes allocated, usually up to the last collection.",
                                           write_young_allocated};
constexpr MetricDefinition kLongLivedGrowth{
    "Growth of the old generation in collections.", [](const Measures& measures, SeriesWriter& output) {
      output.add_series_if(find_pool(measures.sample(), v1::POOL_ROLE_EDEN) != nullptr,
                           measures.long_lived().growth_bytes());
    }};
constexpr MetricDefinition kLongLivedLive{
    "Bytes in the long-lived pool after it was last reclaimed.",
    [](const Measures& measures, SeriesWriter& output) { output.add_series(measures.long_lived().live_bytes()); }};
constexpr MetricDefinition kLongLivedMax{
    "Limit of the long-lived pool.", [](const Measures& measures, SeriesWriter& output) {
      output.add_series_if(get_long_lived_max_bytes(measures) > 0, get_long_lived_max_bytes(measures));
    }};
constexpr MetricDefinition kLongLivedUsageRatio{
    "Fraction of the long-lived pool in use after the last collection.",
    [](const Measures& measures, SeriesWriter& output) {
      if (get_long_lived_max_bytes(measures) > 0)
        output.add_series(measures.long_lived().after_gc_bytes() / get_long_lived_max_bytes(measures),
                          {"heap", "long-lived"});
    }};
constexpr MetricDefinition kGcOverhead{
    "Fraction of the last five minutes spent in pauses.",
    [](const Measures& measures, SeriesWriter& output) { output.add_series(measures.gc_time_ratio_5m()); }};

constexpr MetricDefinition kThreadsByState{"Platform threads by state.", write_by_state};
constexpr MetricDefinition kThreadsByStateAndDaemon{"Platform threads by state.", write_by_state_and_daemon};

constexpr MetricDefinition kCompilationTime{
    "Time in the JIT compilers.", [](const Measures& measures, SeriesWriter& output) {
      output.add_series_if(measures.sample().has_compilation_millis(), measures.sample().compilation_millis() / 1e3,
                           {kCompilerName});
    }};

constexpr MetricDefinition kRuntimeInfo{
    "The Java runtime.", [](const Measures& measures, SeriesWriter& output) {
      output.add_series(1,
                        {measures.run().runtime_name(), measures.run().vm_vendor(), measures.run().runtime_version()});
    }};

constexpr MetricDefinition kThreadCount{"Live platform threads.", [](const Measures& measures, SeriesWriter& output) {
                                          output.add_series_if(measures.sample().threads().has_live(),
                                                               measures.sample().threads().live());
                                        }};
constexpr MetricDefinition kDaemonThreads{
    "Live daemon platform threads.", [](const Measures& measures, SeriesWriter& output) {
      output.add_series_if(measures.sample().threads().has_daemon(), measures.sample().threads().daemon());
    }};
constexpr MetricDefinition kPeakThreads{
    "Peak platform thread count.", [](const Measures& measures, SeriesWriter& output) {
      output.add_series_if(measures.sample().threads().has_peak(), measures.sample().threads().peak());
    }};
constexpr MetricDefinition kThreadsStarted{
    "Platform threads started.", [](const Measures& measures, SeriesWriter& output) {
      output.add_series_if(measures.sample().threads().has_started(), measures.sample().threads().started());
    }};
constexpr MetricDefinition kDeadlockedThreads{
    "Threads deadlocked on monitors or locks.", [](const Measures& measures, SeriesWriter& output) {
      output.add_series_if(measures.sample().threads().has_deadlocked(), measures.sample().threads().deadlocked());
    }};
constexpr MetricDefinition kMonitorDeadlockedThreads{
    "Threads deadlocked on monitors.", [](const Measures& measures, SeriesWriter& output) {
      output.add_series_if(measures.sample().threads().has_deadlocked_on_monitors(),
                           measures.sample().threads().deadlocked_on_monitors());
    }};
constexpr MetricDefinition kClassCount{
    "Classes loaded now.", [](const Measures& measures, SeriesWriter& output) {
      output.add_series_if(measures.sample().has_classes(),
                           measures.sample().classes().loaded() - measures.sample().classes().unloaded());
    }};
constexpr MetricDefinition kClassesLoaded{"Classes loaded.", [](const Measures& measures, SeriesWriter& output) {
                                            output.add_series_if(measures.sample().has_classes(),
                                                                 measures.sample().classes().loaded());
                                          }};
constexpr MetricDefinition kClassesUnloaded{"Classes unloaded.", [](const Measures& measures, SeriesWriter& output) {
                                              output.add_series_if(measures.sample().has_classes(),
                                                                   measures.sample().classes().unloaded());
                                            }};
constexpr MetricDefinition kPendingFinalization{
    "Objects in the finalizer queue.", [](const Measures& measures, SeriesWriter& output) {
      output.add_series_if(measures.sample().has_objects_pending_finalization(),
                           measures.sample().objects_pending_finalization());
    }};
constexpr MetricDefinition kCpuTime{
    "User and system CPU time.", [](const Measures& measures, SeriesWriter& output) {
      output.add_series(to_seconds(from_nanos(measures.sample().process().cpu_nanos())));
    }};
constexpr MetricDefinition kStartTime{
    "When the JVM started, in Unix time.", [](const Measures& measures, SeriesWriter& output) {
      output.add_series_if(measures.has_started_unix_millis(), measures.started_unix_millis() / 1e3);
    }};
constexpr MetricDefinition kUptime{"Time since the JVM started.", [](const Measures& measures, SeriesWriter& output) {
                                     output.add_series_if(measures.has_load(),
                                                          to_seconds(from_nanos(measures.load().uptime_nanos())));
                                   }};
constexpr MetricDefinition kOpenFiles{"Open file descriptors.", [](const Measures& measures, SeriesWriter& output) {
                                        output.add_series_if(measures.sample().process().has_open_fds(),
                                                             measures.sample().process().open_fds());
                                      }};
constexpr MetricDefinition kMaxFiles{"Limit on file descriptors.", [](const Measures& measures, SeriesWriter& output) {
                                       output.add_series_if(measures.sample().process().has_max_fds(),
                                                            measures.sample().process().max_fds());
                                     }};
constexpr MetricDefinition kVirtualMemory{"Virtual memory.", [](const Measures& measures, SeriesWriter& output) {
                                            output.add_series_if(measures.sample().process().has_virtual_bytes(),
                                                                 measures.sample().process().virtual_bytes());
                                          }};
constexpr MetricDefinition kResidentMemory{"Resident memory.", [](const Measures& measures, SeriesWriter& output) {
                                             output.add_series_if(measures.sample().process().has_resident_bytes(),
                                                                  measures.sample().process().resident_bytes());
                                           }};
constexpr MetricDefinition kProcessorCount{"Processors that the JVM may use.",
                                           [](const Measures& measures, SeriesWriter& output) {
                                             output.add_series_if(measures.has_processors(), measures.processors());
                                           }};
constexpr MetricDefinition kProcessLoad{"Recent CPU utilization of the JVM, as a fraction of its processors.",
                                        [](const Measures& measures, SeriesWriter& output) {
                                          output.add_series_if(measures.load().has_process_cpu_ratio(),
                                                               measures.load().process_cpu_ratio());
                                        }};
constexpr MetricDefinition kSystemLoad{
    "Recent CPU utilization of the system.", [](const Measures& measures, SeriesWriter& output) {
      output.add_series_if(measures.load().has_system_cpu_ratio(), measures.load().system_cpu_ratio());
    }};
constexpr MetricDefinition kLoadAverage{
    "One-minute system load average.", [](const Measures& measures, SeriesWriter& output) {
      output.add_series_if(measures.load().has_load_average_1m(), measures.load().load_average_1m());
    }};

}  // namespace jvmwatch::metric_definitions
