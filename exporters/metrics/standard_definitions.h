#pragma once

#include "exporters/metrics/metric_table.h"

// The metric definitions that the naming schemes refer to. Values are bytes, seconds or counts.
namespace jvmwatch::metric_definitions {

// By area.
extern const MetricDefinition kAreaUsed, kAreaCommitted, kAreaMax, kAreaInit;

// By pool and its area.
extern const MetricDefinition kPoolUsed, kPoolCommitted, kPoolMax, kPoolInit, kPoolUsedAfterGc, kPoolCommittedAfterGc,
    kPoolMaxAfterGc, kPoolInitAfterGc, kPoolAllocated;

// By buffer pool.
extern const MetricDefinition kBufferUsed, kBufferCapacity, kBufferCount;

// By Native Memory Tracking's category.
extern const MetricDefinition kNativeReserved, kNativeCommitted;

// By collector; kCollectionDuration also by action; the others also by action and cause.
extern const MetricDefinition kCollectorTime, kCollectionDuration, kPauseTime, kMaxPause, kConcurrentTime,
    kMaxConcurrentTime;

// The long-lived pool is the old generation, or a heap that has no generations.
extern const MetricDefinition kYoungAllocated, kLongLivedGrowth, kLongLivedLive, kLongLivedMax, kLongLivedUsageRatio,
    kGcOverhead;

// By state, and the second also by daemon status.
extern const MetricDefinition kThreadsByState, kThreadsByStateAndDaemon;

// By compiler.
extern const MetricDefinition kCompilationTime;

// By runtime, vendor and version.
extern const MetricDefinition kRuntimeInfo;

// Without dimensions.
extern const MetricDefinition kThreadCount, kDaemonThreads, kPeakThreads, kThreadsStarted, kDeadlockedThreads,
    kMonitorDeadlockedThreads, kClassCount, kClassesLoaded, kClassesUnloaded, kPendingFinalization, kCpuTime,
    kStartTime, kUptime, kOpenFiles, kMaxFiles, kVirtualMemory, kResidentMemory, kProcessorCount, kProcessLoad,
    kSystemLoad, kLoadAverage;

}  // namespace jvmwatch::metric_definitions
