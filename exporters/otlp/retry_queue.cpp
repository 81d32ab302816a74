#include "exporters/otlp/retry_queue.h"

#include <charconv>
#include <random>

#include "base/text.h"
#include "jvmwatch/wire/otlp.pb.h"

namespace jvmwatch {
namespace {

constexpr int kMaxBackoffExponent = 5;
constexpr std::chrono::seconds kMaxRetryAfter = 1h;
constexpr size_t kMaxMessageBytes = 200;

bool is_retryable(unsigned status) { return status == 429 || status == 502 || status == 503 || status == 504; }

// Parses "Fri, 31 Dec 1999 23:59:59 GMT". strptime would expect month names in the application's locale.
std::optional<std::chrono::sys_seconds> parse_http_date(std::string_view text) {
  using namespace std::chrono;
  const auto fields = split(text, ' ');
  if (fields.size() != 6 || fields[2].size() != 3 || fields[5] != "GMT") return std::nullopt;
  const size_t month_offset = std::string_view("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec").find(fields[2]);
  const auto time_fields = split(fields[4], ':');
  if (month_offset == std::string_view::npos || time_fields.size() != 3) return std::nullopt;
  const auto parse_field = [](std::string_view field) { return static_cast<uint16_t>(parse_leading_number(field)); };
  const year_month_day date(year(parse_field(fields[3])), month(month_offset / 4 + 1), day(parse_field(fields[1])));
  if (!date.ok()) return std::nullopt;
  return sys_days(date) + hours(parse_field(time_fields[0])) + minutes(parse_field(time_fields[1])) +
         seconds(parse_field(time_fields[2]));
}

// `header` is a number of seconds or a date. Returns zero if it is invalid.
Duration parse_retry_after(std::string_view header) {
  using std::chrono::seconds;
  int64_t second_count = 0;
  std::from_chars(header.data(), header.data() + header.size(), second_count);
  const auto date = parse_http_date(header);
  const seconds delay = date ? *date - std::chrono::floor<seconds>(UnixClock::now()) : seconds(second_count);
  return std::clamp(delay, 0s, kMaxRetryAfter);
}

std::string format_message_suffix(const std::string& message) {
  return message.empty() ? "" : ": " + truncate_utf8(to_valid_utf8(message), kMaxMessageBytes);
}

// Fails unless the receiver accepted every point.
Result<> check_response(const HttpClientResponse& http_response) {
  if (http_response.status / 100 != 2) {
    wire::otlp::Status status;
    return make_error("status {}{}", http_response.status,
                      status.ParseFromString(http_response.body) ? format_message_suffix(status.message()) : "");
  }
  wire::otlp::ExportResponse response;
  if (!response.ParseFromString(http_response.body) || response.partial_success().rejected_points() == 0) return {};
  const auto& partial = response.partial_success();
  return make_error("{} points were rejected{}", partial.rejected_points(), format_message_suffix(partial.message()));
}

// An exception counts as a transport error. Asio throws if the process has no free descriptors.
Result<HttpClientResponse> try_send(const RetryQueue::Sender& send_request, std::string_view request) {
  try {
    return send_request(request);
  } catch (const std::exception& error) {
    return std::unexpected(error.what());
  }
}

}  // namespace

void RetryQueue::add_request(std::string request) {
  request.shrink_to_fit();
  requests_.push_back(std::move(request));
  total_bytes_ += requests_.back().size();
  while (requests_.size() > kMaxRequests || (total_bytes_ > kMaxBytes && requests_.size() > 1)) {
    remove_oldest();
    ++dropped_count_;
  }
}

void RetryQueue::remove_oldest() {
  total_bytes_ -= requests_.front().size();
  requests_.pop_front();
}

// The jitter prevents synchronized retries from JVMs that lost their receiver at the same time.
void RetryQueue::start_backoff(MonotonicTime now) {
  const Duration max_delay = 1s * (1 << backoff_exponent_);
  backoff_exponent_ = std::min(backoff_exponent_ + 1, kMaxBackoffExponent);
  std::mt19937_64 random(to_nanos(now));
  backoff_deadline_ = now + Duration(std::uniform_int_distribution(max_delay.count() / 2, max_delay.count())(random));
}

Result<> RetryQueue::send_oldest(const Sender& send_request, const std::function<MonotonicTime()>& get_time) {
  const Result<HttpClientResponse> response = try_send(send_request, requests_.front());
  Result<> result = response.and_then(check_response);
  if (!response || is_retryable(response->status)) {
    start_backoff(get_time());
    const Duration delay = response ? parse_retry_after(response->retry_after) : 0s;
    if (delay > 0s) retry_after_deadline_ = get_time() + delay;
  } else {
    backoff_exponent_ = 0;
    remove_oldest();
    if (!result) ++dropped_count_;
  }
  return result;
}

}  // namespace jvmwatch
