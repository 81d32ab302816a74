#include <gmock/gmock.h>

#include "base/error.h"
#include "exporters/otlp/retry_queue.h"
#include "exporters/otlp/settings.h"

namespace jvmwatch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

OtlpSettings read_settings(std::string_view url, const std::map<std::string, std::string>& variables = {}) {
  return read_otlp_settings(
      url, [&](const char* name) { return variables.contains(name) ? variables.at(name).c_str() : nullptr; });
}

std::string format_parsed_url(std::string_view url) {
  const HttpEndpoint endpoint = read_settings(url).metrics.endpoint;
  return std::format("{} {} {}", endpoint.server.host, endpoint.server.port, endpoint.target);
}

TEST(OtlpSettings, AcceptsBaseUrlOrFullMetricsUrl) {
  EXPECT_EQ(format_parsed_url("http://otel:4318"), "otel 4318 /v1/metrics");
  EXPECT_EQ(format_parsed_url("HTTP://otel/"), "otel 80 /v1/metrics");
  EXPECT_EQ(format_parsed_url("http://otel:1/v1/metrics/"), "otel 1 /v1/metrics");
  EXPECT_EQ(format_parsed_url("http://[::1]:9090/api/v1/otlp?a=/b#c"), "::1 9090 /api/v1/otlp/v1/metrics?a=/b");
  EXPECT_EQ(format_parsed_url("http://[::1]?a"), "::1 80 /v1/metrics?a");
  for (const char* invalid_url : {"http://", "http://:1", "http://a:", "http://a:0", "http://a:65536", "http://a:1x",
                                  "http://user:secret@a", "http://a/b c", "http://a/\r\nX: y"}) {
    EXPECT_THROW(read_settings(invalid_url), std::runtime_error) << invalid_url;
  }
}

TEST(OtlpSettings, ReadsResourceAttributesFromStandardVariables) {
  const auto read_attributes = [](const std::string& attributes, const std::string& name = "") {
    return read_settings("http://a", {{"OTEL_RESOURCE_ATTRIBUTES", attributes}, {"OTEL_SERVICE_NAME", name}})
        .resource_attributes;
  };
  EXPECT_THAT(read_attributes(" a = b%2Cc=d ,,e=100%,f=%ff,g=%4"),
              ElementsAre(Pair("a", "b,c=d"), Pair("e", "100%"), Pair("f", "\uFFFD"), Pair("g", "%4")));
  EXPECT_THAT(read_attributes("service.name=a"), ElementsAre(Pair("service.name", "a")));
  EXPECT_THAT(read_attributes("service.name=a", "b"), ElementsAre(Pair("service.name", "b")));
  EXPECT_THAT(read_attributes("a=b,c"), IsEmpty());
}

TEST(OtlpSettings, WarningNamesInvalidVariableWithoutItsValue) {
  const OtlpSettings settings =
      read_settings("http://a", {{"OTEL_METRIC_EXPORT_INTERVAL", "secret"}, {"OTEL_RESOURCE_ATTRIBUTES", "secret"}});
  EXPECT_EQ(settings.interval, 60s);
  EXPECT_THAT(settings.warnings, ElementsAre(HasSubstr("OTEL_METRIC_EXPORT_INTERVAL"), HasSubstr("ATTRIBUTES")));
  EXPECT_THAT(settings.warnings, testing::Each(testing::Not(HasSubstr("secret"))));
}

TEST(OtlpSettings, HttpsUrlReadsCertificateVariablesPerSignal) {
  const std::map<std::string, std::string> variables = {{"OTEL_EXPORTER_OTLP_CERTIFICATE", "ca"},
                                                        {"OTEL_EXPORTER_OTLP_LOGS_CERTIFICATE", "logs-ca"},
                                                        {"OTEL_EXPORTER_OTLP_METRICS_CLIENT_CERTIFICATE", "client"},
                                                        {"OTEL_EXPORTER_OTLP_METRICS_CLIENT_KEY", "key"}};
  const OtlpSettings settings = read_settings("HTTPS://a/v1/metrics?b", variables);
  EXPECT_EQ(settings.metrics.endpoint.server.port, 443);
  EXPECT_THAT(*settings.metrics.endpoint.tls, testing::FieldsAre("ca", "client", "key"));
  EXPECT_THAT(*settings.logs->endpoint.tls, testing::FieldsAre("logs-ca", "", ""));
  EXPECT_EQ(settings.logs->endpoint.target, "/v1/logs?b");
  EXPECT_FALSE(read_settings("http://a", variables).metrics.endpoint.tls);
  EXPECT_THROW(read_settings("https://a", {{"OTEL_EXPORTER_OTLP_CLIENT_KEY", "key"}}), std::runtime_error);
}

TEST(OtlpSettings, SignalHeadersReplaceGeneralHeaders) {
  const OtlpSettings settings = read_settings(
      "http://a", {{"OTEL_EXPORTER_OTLP_HEADERS", "a = Basic%20b==, c=d"}, {"OTEL_EXPORTER_OTLP_LOGS_HEADERS", "e=f"}});
  EXPECT_THAT(settings.metrics.endpoint.headers, ElementsAre(Pair("a", "Basic b=="), Pair("c", "d")));
  EXPECT_THAT(settings.logs->endpoint.headers, ElementsAre(Pair("e", "f")));
  for (const char* invalid_headers : {"a=secret%0D%0Ab: c", "a b=secret", "secret"}) {
    const OtlpSettings invalid = read_settings("http://a", {{"OTEL_EXPORTER_OTLP_HEADERS", invalid_headers}});
    EXPECT_THAT(invalid.metrics.endpoint.headers, IsEmpty());
    EXPECT_THAT(invalid.warnings, ElementsAre(testing::Not(HasSubstr("secret"))));
  }
}

TEST(OtlpSettings, LogsVariablesAffectOnlyLogs) {
  EXPECT_FALSE(read_settings("http://a", {{"OTEL_LOGS_EXPORTER", " None"}}).logs);
  const OtlpSettings settings = read_settings(
      "http://a", {{"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "https://b/c"}, {"OTEL_EXPORTER_OTLP_LOGS_TIMEOUT", "200"}});
  EXPECT_EQ(settings.logs->endpoint.server.host + settings.logs->endpoint.target, "b/c");
  EXPECT_EQ(settings.logs->timeout, 200ms);
  EXPECT_EQ(settings.metrics.timeout, 10s);
  EXPECT_FALSE(read_settings("http://a", {{"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "b:4317"}}).logs);
}

class RetryQueueTest : public testing::Test {
 protected:
  // Status 0 simulates a transport error.
  Result<> send_with_response(const HttpClientResponse& response) {
    return queue.send_oldest(
        [&](std::string_view request) -> Result<HttpClientResponse> {
          sent_requests.emplace_back(request);
          if (response.status == 0) return make_error("no response");
          return response;
        },
        [this] { return now; });
  }

  RetryQueue queue;
  MonotonicTime now{1s};
  std::vector<std::string> sent_requests;
};

TEST_F(RetryQueueTest, RetriesOnlyTransportErrorsAndRetryableStatuses) {
  for (const unsigned status : {0, 429, 502, 503, 504}) {
    queue.add_request("a");
    EXPECT_FALSE(send_with_response({status}));
    EXPECT_GT(queue.get_next_attempt_time(), now);
    EXPECT_TRUE(send_with_response({200}));
    EXPECT_EQ(queue.get_next_attempt_time(), MonotonicTime::max());
  }
  EXPECT_EQ(queue.get_dropped_count(), 0);
  for (const unsigned status : {301, 400, 401, 404, 413, 500}) {
    queue.add_request("a");
    EXPECT_EQ(send_with_response({status, "", "\x12\x03why"}).error_or(""), std::format("status {}: why", status));
    EXPECT_EQ(queue.get_next_attempt_time(), MonotonicTime::max());
  }
  EXPECT_EQ(queue.get_dropped_count(), 6);
}

TEST_F(RetryQueueTest, BackoffDoublesUpToLimitAndResetsOnSuccess) {
  queue.add_request("a");
  queue.add_request("b");
  for (const int max_seconds : {1, 2, 4, 8, 16, 32, 32}) {
    EXPECT_FALSE(send_with_response({503}));
    EXPECT_GE(queue.get_next_attempt_time() - now, max_seconds * 500ms);
    EXPECT_LE(queue.get_next_attempt_time() - now, max_seconds * 1s);
    now = queue.get_next_attempt_time();
  }
  EXPECT_TRUE(send_with_response({200}));
  EXPECT_LE(queue.get_next_attempt_time(), now);
  EXPECT_FALSE(send_with_response({503}));
  EXPECT_LE(queue.get_next_attempt_time() - now, 1s);
}

TEST_F(RetryQueueTest, RetryAfterAppliesToFinalAttempt) {
  queue.add_request("a");
  EXPECT_FALSE(send_with_response({503, "soon"}));
  queue.skip_backoff();
  EXPECT_LE(queue.get_next_attempt_time(), now);
  EXPECT_FALSE(send_with_response({429, "90"}));
  queue.skip_backoff();
  EXPECT_EQ(queue.get_next_attempt_time(), now + 90s);
  EXPECT_FALSE(send_with_response({429, "Fri, 31 Dec 2999 23:59:59 GMT"}));
  EXPECT_EQ(queue.get_next_attempt_time(), now + 3600s);
}

TEST_F(RetryQueueTest, IgnoresPastOrInvalidRetryAfterDate) {
  queue.add_request("a");
  for (const char* date : {"Sun, 06 Nov 1994 08:49:37 GMT", "Fri, 31 Xyz 2999 23:59:59 GMT", "Fri, 31 Dec 2999"}) {
    EXPECT_FALSE(send_with_response({429, date}));
    queue.skip_backoff();
    EXPECT_LE(queue.get_next_attempt_time(), now) << date;
  }
}

TEST_F(RetryQueueTest, RetriesAfterSenderThrows) {
  queue.add_request("a");
  const auto throw_on_send = [](std::string_view) -> Result<HttpClientResponse> { throw_error("EMFILE"); };
  EXPECT_EQ(queue.send_oldest(throw_on_send, [this] { return now; }).error_or(""), "EMFILE");
  EXPECT_TRUE(send_with_response({200}));
  EXPECT_THAT(sent_requests, ElementsAre("a"));
}

TEST_F(RetryQueueTest, DropsOldestRequestsAboveLimits) {
  for (size_t i = 0; i < RetryQueue::kMaxRequests + 2; ++i) queue.add_request(std::to_string(i));
  EXPECT_EQ(queue.get_dropped_count(), 2);
  EXPECT_TRUE(send_with_response({200}));
  EXPECT_TRUE(send_with_response({200}));
  EXPECT_THAT(sent_requests, ElementsAre("2", "3"));
  queue.add_request(std::string(RetryQueue::kMaxBytes, 'x'));
  EXPECT_EQ(queue.get_dropped_count(), RetryQueue::kMaxRequests);
}

}  // namespace
}  // namespace jvmwatch
