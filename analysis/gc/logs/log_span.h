#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/gc/logs/tokens.h"
#include "base/time.h"
#include "jvmwatch/v1/gc.pb.h"

// What the parsers keep of a log until its files are in order: a fixed-size record for each pause or cycle, and totals.
namespace jvmwatch::gc_logs {

// Gives each distinct name a small id. Id 0 is the empty name. Once the table is full, new names share one id.
class NameTable {
 public:
  static constexpr uint16_t kMaxNames = 256;

  uint16_t intern_name(std::string_view name);
  const std::string& get_name(uint16_t id) const { return names_[id]; }

 private:
  struct Entry {
    std::string logged_name;
    uint16_t id = 0;
  };

  std::vector<std::string> names_{"", "other"};  // Valid UTF-8
  std::vector<Entry> entries_;
};

enum class RecordType : uint8_t {
  kPause,
  kCycleStart,  // Has only the cause, which the cycle's pauses do not repeat
  kCycleEnd,
  kCycleProgress,  // A Shenandoah phase with heap sizes. No line marks the end of a cycle
};

// The pauses that mark a stage of a concurrent cycle.
enum class CycleStage : uint8_t { kNone, kFirstPause, kEndOfMarking, kLastPause };

struct GenerationChange {
  int64_t before = kUnknown, after = kUnknown;

  bool is_known() const { return before != kUnknown && after != kUnknown; }
  void add_change(const GenerationChange& other);
};

struct LogRecord {
  Duration get_start_time() const { return end_time - duration; }

  Duration end_time{}, duration{};
  SizeChange heap;
  GenerationChange young, old;
  int64_t gc_id = kUnknown;
  uint16_t cause_id = 0;
  RecordType type = RecordType::kPause;
  CycleStage stage = CycleStage::kNone;
  uint8_t kind = v1::PAUSE_KIND_UNKNOWN;
  bool is_in_regions = false;  // The unit of `young` and `old` is G1 regions, not bytes
  bool is_young_only = false;
  bool has_evacuation_failure = false;
};

// The keys of totals. Those from kFirstPhase are offset by the id of the phase's name.
enum TotalKey : uint16_t {
  kUserTime,
  kSystemTime,
  kRealTime,
  kStarvedTime,
  kHighSystemTime,
  kSafepointTime,
  kTimeToSafepoint,
  kStallTime,
  kTenuringThreshold,
  kFirstAge,
  kFirstPhase = kFirstAge + 16,
  kTotalKeyCount = kFirstPhase + NameTable::kMaxNames,
};

struct Total {
  void add_total(const Total& other);

  int64_t count = 0, sum = 0, max = 0;
};

struct TimedTotal {
  Duration time{};  // Of its first value
  uint16_t key = 0;
  Total total;
};

struct CpuTimes {
  // Calls `add_value(key, nanos)` for each total that these times count toward.
  void visit_totals(const auto& add_value) const {
    // The JVM logs each time in steps of 10 ms.
    constexpr Duration kMinRealTime = 50ms, kMinDifference = 30ms;
    add_value(kUserTime, to_nanos(user));
    add_value(kSystemTime, to_nanos(system));
    add_value(kRealTime, to_nanos(real));
    if (real < kMinRealTime) return;
    if (real >= 2 * (user + system) && real >= user + system + kMinDifference) add_value(kStarvedTime, to_nanos(real));
    if (system >= user + kMinDifference) add_value(kHighSystemTime, to_nanos(real));
  }

  Duration user{}, system{}, real{};
};

enum class TimeBase : uint8_t { kNone, kUptime, kWallClock };

// Consecutive output of one JVM: a part of a file, or after joining, a whole run. Times count from `time_base`.
struct LogSpan {
  struct Gap {
    Duration start_time, end_time;
  };

  v1::Run run;
  std::string container;
  size_t sequence_number = 0;  // The order of reading
  bool has_jvm_start = false;
  bool follows_id_jump = false;  // Within a file, as after concatenation or filtering
  TimeBase time_base = TimeBase::kNone;
  Duration first_time{}, last_time{};
  int64_t first_gc_id = kUnknown, max_gc_id = kUnknown;
  int64_t region_bytes = 0;               // From the header
  int64_t max_used_bytes_per_region = 0;  // A lower bound of `region_bytes`
  std::deque<LogRecord> records;
  std::deque<TimedTotal> totals;
  std::vector<Gap> gaps;  // Of missing files

  // Rotation can separate the lines of one pause.
  LogRecord pending_details;                  // Of a pause whose last line has not been read
  bool expects_cpu_times = false;             // The last pause or phase was a pause
  std::optional<CpuTimes> leading_cpu_times;  // From before the first pause or phase
  bool has_timed_line = false;                // Of a pause or a phase
  // From the rotation messages of JDK 8, in the JVM's time zone.
  std::optional<UnixTime> creation_time, saving_time;
};

struct ParsedLogs {
  std::deque<LogSpan> spans;
  NameTable causes, phase_names;
  v1::GcLogSummary summary;
  bool splits_totals = false;  // Starts new totals at each pause, so that a time range can select them
};

// The rounding of timestamps can make consecutive pauses overlap by this much.
constexpr Duration kTimestampTolerance = 2ms;

// Some collections take an id and log nothing.
constexpr int64_t kMaxIdIncrease = 3;

// Adds the generation sizes and flags of `details` to `record`, if they are of the same collection.
void merge_details(const LogRecord& details, LogRecord& record);

// Adds a note unless `summary` has it, or has many.
void add_log_note(v1::GcLogSummary& summary, const std::string& note);

}  // namespace jvmwatch::gc_logs
