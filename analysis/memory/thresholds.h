#pragma once

#include "base/time.h"
#include "base/units.h"

// The thresholds of triage. Amounts are fractions of a limit, of the usage or of the measured noise, so that they hold
// at any heap size. Durations are mutator time, and are absolute only where they describe workloads.
namespace jvmwatch {

// Durations of growth

constexpr Duration kMinTrendDuration = 2s;  // Shorter growth is indistinguishable from loading a data set
// Growth that lasts this long is not a burst.
constexpr Duration kSustainedDuration = 5s;
// Class loading, JIT compilation and pools have settled, and no single operation lasts longer.
constexpr Duration kStartUpDuration = 10min;
// Sessions and cache entries usually expire within this time, after which their collection stops growing.
constexpr Duration kExpiryDuration = 2h;
constexpr Duration kDailyPeriod = 24h, kWeeklyPeriod = 7 * kDailyPeriod;  // The cycles of production load
// A minimum that rises for this long is not a day's expiry or a few deployments.
constexpr Duration kLongTermDuration = 5 * kDailyPeriod;
constexpr Duration kMaxInitializerDuration = 30s;  // A class initializer that runs longer hosts a loop
constexpr Duration kFollowUpWindow = 10s;  // Allocations may fail for this long after a full heap has been released
// A report mentions the failures of this period.
constexpr Duration kRecentFailureWindow = 1h;

// The shape of growth

constexpr double kMinGrowthDeviations = 2.2;  // A one-sided false positive rate of 1.4% for each window
// The minimum of white noise rises by 4 standard deviations at its end, and its mean drop is 0.56 of one.
constexpr double kDeviationPerMeanDrop = 4 / 0.56 / kMinGrowthDeviations;
// Each third of a window has a third of linear growth. The last may have less, because a full heap slows a leak.
constexpr double kMinGrowthPerThird = 0.2, kMinGrowthInLastThird = 0.1;
constexpr double kMinRisingDayFraction = 0.7;  // A weekend and a deployment may interrupt the rise
constexpr double kMinLinearRateRatio = 0.75;   // Of the last third's rate to an earlier third's; less is slowing
// A buffer that grows by reallocation has few samples, each of which replaces the previous one.
constexpr int64_t kMaxBufferSamples = 4;
constexpr double kOutlierFraction = 0.05;  // Of a holder's samples, ignored at each end of its period of allocation
constexpr double kPeakTolerance = 0.05;    // Peaks that differ by less are equally high

// Amounts of growth in a running JVM

constexpr double kMinGrowthBytes = 4 * kMiB;  // The JDK's own caches and tables grow by less
constexpr double kMinGrowthCount = 32;        // Threads or descriptors. The JDK's own pools grow by less
// Growth must reach either. Long-term growth must reach the second, which exceeds the variation of daily minima.
constexpr double kMinGrowthOfLimit = 0.02, kMinGrowthOfUsage = 0.1;
// A collection that has no eviction and has taken this much of the limit is not warming up.
constexpr double kUnboundedLeakFraction = 0.1;

// Occupancy, which is the usage as a fraction of the limit

constexpr double kLongTermWarningOccupancy = 0.5;
constexpr double kWarningOccupancy = 0.75;   // Where growth that has been diagnosed as a leak raises the warning
constexpr double kCriticalOccupancy = 0.85;  // A cache that still grows linearly here is as harmful as a leak
constexpr double kFullOccupancy = 0.93;
// Growth counts as dangerous at those occupancies only if it has taken this much relative to the space that is left.
constexpr double kMinGrowthOfHeadroom = 0.5;
constexpr double kRetryOccupancyStep = 0.03;  // A diagnosis that raised no warning is repeated after this increase
// As fractions of the duration of the growth: how long a warning outlasts it, and the time between two diagnoses.
constexpr double kClearDelayFraction = 1.0 / 8, kRetryDelayFraction = 1.0 / 16;
constexpr double kRecoveryOccupancyDrop = 0.2;  // Clears a warning at once
constexpr double kMaxHeadroomOccupancy = 0.7;   // Below it, only a large request can fail

// Causes of a heap failure, as fractions of the limit

constexpr double kMinOperationFraction = 0.25;    // The working sets of running calls. Less is a normal load
constexpr double kMinLeakFraction = 1.0 / 16;     // One holder's growth
constexpr double kMinDiffuseLeakFraction = 0.25;  // The live set's growth, if no holder explains it
constexpr double kMinPaddingFraction = 0.2;       // G1 region space that humongous objects leave unusable
// A container that has grown to this size and fails to double is a leak or a spike, not one bad request.
constexpr double kMinResizedFraction = 0.1;
constexpr double kMaxGrowthBeforeOversizedRequest = 0.4;
constexpr double kMinLateSnapshotFraction = 0.75;  // Of the usage at the failure. Less shows a heap that has recovered
constexpr int64_t kMinOverloadThreads = 4;
// A call that has been accumulating for less than the first fraction of the run is one operation. One that has been
// for more than the second may be the application's main loop.
constexpr double kBriefRunFraction = 1.0 / 3, kMainLoopRunFraction = 0.8;

// Resources outside the heap

constexpr double kMinDominantFraction = 1.0 / 3;  // One holder, pool or pattern with this share explains the usage
// Frameworks create fewer class loaders of one type, thread pools of one name and classes of one pattern.
constexpr int64_t kMinLeakedLoaders = 10, kMinLeakedPools = 10, kMinLeakedClasses = 100;
constexpr int64_t kMinRedeployments = 3;  // Loaders that define the same classes
constexpr int64_t kMaxPoolSize = 1000;    // No configured thread pool or set of compiled pages is larger
constexpr int64_t kMinPendingCleanups = 100;
// The JVM's own malloc usage: compiler arenas, plus a part for each byte of heap and metaspace and for each thread.
constexpr double kCompilerArenaBytes = 32 * kMiB, kMallocPerHeapByte = 1.0 / 16, kMallocPerMetaspaceByte = 1;
constexpr double kMallocPerThreadBytes = 128 * kKiB;
// Compressors touch only a part of their buffers: zlib about a quarter for a short input.
constexpr double kMaxAllocatedPerResidentByte = 8;
constexpr double kMinSampledNativeGrowthBytes = 16 * kMiB;  // Less may have too few samples to be attributed

// File descriptors, memory mappings and the code cache

constexpr int64_t kMinDescriptorGrowth = 100;     // Opening jars and filling connection pools adds tens
constexpr int64_t kMinMappingGrowth = 2000;       // Libraries, malloc's arenas and metaspace add hundreds
constexpr double kSignificantHandleGrowth = 0.1;  // Of the limit, if that is less
constexpr double kCriticalHandleUsage = 0.9;      // A burst of ordinary size fails above it
constexpr double kMinHandleSuspectShare = 0.05;   // Of the open handles
// One operation holds a connection or two and a file. With no more for each thread, the handles are in use.
constexpr int64_t kMaxHandlesPerWorker = 3, kMinWorkerCount = 16;
// HotSpot starts to evict compiled code aggressively when less than 10% is free (StartAggressiveSweepingAt).
constexpr double kCriticalCodeCacheUsage = 0.9;
// The JIT compiler's warm-up fills the code cache steadily too, for many minutes in a large application.
constexpr Duration kMinCodeLeakDuration = 1h;

// Samples

// Fewer samples leave it unknown whether a holder grows, replaces its entries or is stable.
constexpr int64_t kMinWindowSamples = 3, kMinTurnoverSamples = 8, kMinStableSamples = 30;
constexpr double kMinTurnoverFraction = 1.0 / 3;  // A holder that has replaced this much of its size evicts entries
constexpr double kMinChangeFraction = 1.0 / 8;    // Of a holder's size. A smaller change may be sampling error
constexpr double kMinLifetimeRatio = 0.25;  // To a holder's median age. Freed objects that lived less were never in it
constexpr double kMinExplainedFraction = 0.2;     // Of the live set's growth. Below it, garbage has hidden the leak
constexpr Duration kMaxFillIdleDuration = 400ms;  // Preemption and the last collections before a failure

// Suspects

constexpr double kMinSuspectBytes = 64 * kKiB;
constexpr double kMinSuspectFraction = 0.1;  // Of the heap, or of the first suspect's growth or samples

// GC thrashing

constexpr Duration kPressureWindow = 10s, kMinPressureWindow = 8s, kMaxPressureWindow = 2min;
constexpr int64_t kMinPressurePauseCount = 4;
constexpr double kMinThrashingOccupancy = 0.6;  // The old generation of Serial and Parallel is 2/3 of the heap
constexpr double kThrashingPauseFraction = 0.7;
// Above kCriticalOccupancy, G1 runs many short pauses that add up to a lower fraction.
constexpr double kFullHeapThrashingPauseFraction = 0.4;
// A concurrent collector stalls allocations instead of pausing.
constexpr double kStallOccupancy = 0.8, kStallCpuFraction = 0.7, kMinStallCores = 0.1;

}  // namespace jvmwatch
