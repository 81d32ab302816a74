#include "exporters/otlp/pusher.h"

#include <utility>

#include "base/gzip.h"

namespace jvmwatch {
namespace {

// Shorter than the default interval, so that a configuration error is reported early.
constexpr Duration kFirstPushDelay = 5s;

}  // namespace

void OtlpPusher::run(const v1::Run& run, const MetricSupplier& collect_metrics) {
  const ResourceAttributes attributes = add_default_attributes(settings_.resource_attributes, run);
  const auto serialize_metrics = [&](bool is_flush) {
    std::optional<MbeanSnapshot> mbeans;
    const v1::Measures measures = collect_metrics(is_flush, mbeans);
    return serialize_otlp_request(measures, attributes, UnixClock::now(), mbeans ? &*mbeans : nullptr);
  };
  MonotonicTime next_push_time = MonotonicClock::now() + std::min(kFirstPushDelay, settings_.interval);
  for (Requests requests; !requests.is_shutdown;) {
    requests = take_requests(
        std::min({next_push_time, metric_queue_.get_next_attempt_time(), log_queue_.get_next_attempt_time()}));
    const bool is_flush = requests.flush_count > 0;
    if (is_flush) {
      log_queue_.skip_backoff();
      metric_queue_.skip_backoff();
    }
    // Logs go first: an exit may leave time for only one request, and collecting the metrics can wait.
    for (const OtlpLogRecord& record : requests.log_records)
      add_request(log_queue_, [&] { return serialize_otlp_logs(record, attributes, run); });
    if (settings_.logs) send_due_requests(log_queue_, *settings_.logs, MonotonicTime::max());

    const Duration delay = MonotonicClock::now() - next_push_time;
    if (delay >= 0s) next_push_time += (delay / settings_.interval + 1) * settings_.interval;
    if (delay >= 0s || is_flush) add_request(metric_queue_, [&] { return serialize_metrics(is_flush); });
    send_due_requests(metric_queue_, settings_.metrics, is_flush ? MonotonicTime::max() : next_push_time);

    const std::lock_guard lock(mutex_);
    unfinished_flush_count_ -= requests.flush_count;
    state_changed_.notify_all();
  }
}

OtlpPusher::Requests OtlpPusher::take_requests(MonotonicTime deadline) {
  std::unique_lock lock(mutex_);
  state_changed_.wait_until(lock, deadline,
                            [this] { return requests_.flush_count > 0 || !requests_.log_records.empty(); });
  return std::exchange(requests_, {});
}

void OtlpPusher::add_request(RetryQueue& queue, const std::function<std::string()>& serialize_request) {
  try {
    queue.add_request(compress_gzip(serialize_request()));
  } catch (const std::exception& error) {
    on_result_(std::unexpected(error.what()));
  }
}

void OtlpPusher::send_due_requests(RetryQueue& queue, const OtlpSignal& signal, MonotonicTime deadline) {
  const auto send_request = [&](std::string_view request) {
    return send_http_post({signal.endpoint, "application/x-protobuf", request}, MonotonicClock::now() + signal.timeout);
  };
  const auto add_server_address = [&](const std::string& error) {
    return std::format("{}: {}{}", format_host_and_port(signal.endpoint.server), &queue == &log_queue_ ? "logs: " : "",
                       error);
  };
  while (queue.get_next_attempt_time() <= MonotonicClock::now()) {
    on_result_(queue.send_oldest(send_request, MonotonicClock::now).transform_error(add_server_address));
    if (MonotonicClock::now() >= deadline) return;
  }
}

void OtlpPusher::enqueue_log_record(OtlpLogRecord record) {
  if (!settings_.logs) return;
  const std::lock_guard lock(mutex_);
  requests_.log_records.push_back(std::move(record));
  if (requests_.log_records.size() > RetryQueue::kMaxRequests) {
    requests_.log_records.pop_front();
    ++dropped_record_count_;
  }
  state_changed_.notify_all();
}

void OtlpPusher::request_flush() {
  const std::lock_guard lock(mutex_);
  ++requests_.flush_count;
  ++unfinished_flush_count_;
  state_changed_.notify_all();
}

bool OtlpPusher::wait_for_flush(MonotonicTime deadline) {
  std::unique_lock lock(mutex_);
  return state_changed_.wait_until(lock, deadline, [this] { return unfinished_flush_count_ == 0; });
}

void OtlpPusher::shut_down(MonotonicTime deadline) {
  {
    const std::lock_guard lock(mutex_);
    requests_.is_shutdown = true;
    ++requests_.flush_count;
    ++unfinished_flush_count_;
    state_changed_.notify_all();
  }
  wait_for_flush(deadline);
}

}  // namespace jvmwatch
