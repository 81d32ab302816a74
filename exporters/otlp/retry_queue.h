#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <functional>
#include <string>

#include "exporters/http/client.h"

namespace jvmwatch {

// Holds the requests that the receiver has not accepted, and implements OTLP's retry rules. Requests are sent oldest
// first, because a time series database rejects out-of-order points.
class RetryQueue {
 public:
  static constexpr size_t kMaxBytes = size_t{256} * 1024;
  static constexpr size_t kMaxRequests = 30;
  using Sender = std::function<Result<HttpClientResponse>(std::string_view request)>;

  // Drops the oldest requests above either limit. Points are cumulative, so this loses resolution but no counts.
  void add_request(std::string request);

  // MonotonicTime::max() if the queue is empty.
  MonotonicTime get_next_attempt_time() const {
    return requests_.empty() ? MonotonicTime::max() : std::max(backoff_deadline_, retry_after_deadline_);
  }

  // For the final attempt. The receiver's Retry-After delay still applies.
  void skip_backoff() { backoff_deadline_ = {}; }

  // The queue must not be empty. Fails unless the receiver accepts every point.
  Result<> send_oldest(const Sender& send_request, const std::function<MonotonicTime()>& get_time);

  // The number of requests that were dropped or partly rejected. Thread-safe.
  int64_t get_dropped_count() const { return dropped_count_; }

 private:
  void remove_oldest();
  void start_backoff(MonotonicTime now);

  std::deque<std::string> requests_;
  size_t total_bytes_ = 0;
  int backoff_exponent_ = 0;
  MonotonicTime backoff_deadline_;
  MonotonicTime retry_after_deadline_;
  std::atomic<int64_t> dropped_count_ = 0;
};

}  // namespace jvmwatch
