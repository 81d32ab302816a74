#pragma once

#include <deque>
#include <mutex>

#include "exporters/mbeans/snapshot.h"
#include "exporters/otlp/request.h"
#include "exporters/otlp/retry_queue.h"
#include "exporters/otlp/settings.h"
#include "jvmwatch/v1/measures.pb.h"
#include "os/condition_variable.h"

namespace jvmwatch {

// Pushes metrics and log records over OTLP/HTTP. All blocking work happens on the thread that calls run(). The other
// methods are thread-safe, and the mutex is a leaf lock.
class OtlpPusher {
 public:
  using MetricSupplier = std::function<v1::Measures(bool is_flush, std::optional<MbeanSnapshot>& mbeans)>;
  using HealthListener = std::function<void(const Result<>&)>;  // Called after each attempt

  // The longest that a failing JVM waits for the receiver.
  static constexpr Duration kExitTimeout = 3s;

  OtlpPusher(OtlpSettings settings, HealthListener on_result)
      : settings_(std::move(settings)), on_result_(std::move(on_result)) {}

  // Returns after shut_down().
  void run(const v1::Run& run, const MetricSupplier& collect_metrics);

  // Sends `record` as soon as possible, unless logs are off.
  void enqueue_log_record(OtlpLogRecord record);

  // Starts an attempt to send the queued log records, then the current metrics.
  void request_flush();
  // Returns false if that attempt is still in progress at `deadline`.
  bool wait_for_flush(MonotonicTime deadline);

  // Flushes for the last time, and waits until `deadline`.
  void shut_down(MonotonicTime deadline);

  int64_t get_dropped_count() const {
    return metric_queue_.get_dropped_count() + log_queue_.get_dropped_count() + dropped_record_count_;
  }

 private:
  // What other threads have requested since run() last looked.
  struct Requests {
    std::deque<OtlpLogRecord> log_records;
    int flush_count = 0;
    bool is_shutdown = false;
  };

  Requests take_requests(MonotonicTime deadline);
  void add_request(RetryQueue& queue, const std::function<std::string()>& serialize_request);
  void send_due_requests(RetryQueue& queue, const OtlpSignal& signal, MonotonicTime deadline);

  const OtlpSettings settings_;
  const HealthListener on_result_;
  RetryQueue metric_queue_, log_queue_;
  std::atomic<int64_t> dropped_record_count_ = 0;

  std::mutex mutex_;
  ConditionVariable state_changed_;
  Requests requests_;
  int unfinished_flush_count_ = 0;
};

}  // namespace jvmwatch
