#include "exporters/prometheus/exposition.h"

#include <gmock/gmock.h>

#include "exporters/prometheus/text_format.h"

namespace jvmwatch {
namespace {

TEST(Exposition, UsesProtobufOnlyWhenPreferred) {
  const auto is_protobuf = [](const std::string& accept) {
    return build_scrape_response({}, NamingScheme::kClientJava, accept)
        .content_type.starts_with("application/vnd.google.protobuf");
  };
  const std::string protobuf =
      "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited";
  EXPECT_TRUE(is_protobuf(protobuf));
  EXPECT_TRUE(is_protobuf(protobuf + ";q=0.7,text/plain;version=0.0.4;q=0.35,*/*;q=0.2"));
  EXPECT_TRUE(is_protobuf("application/openmetrics-text, " + protobuf + "; Q=0.1"));
  EXPECT_FALSE(is_protobuf("text/plain;q=0.5," + protobuf + ";q=0.499"));
  EXPECT_FALSE(is_protobuf(protobuf + ";q=0"));
  for (const char* other : {"", "*/*", "application/vnd.google.protobuf", ";;,q=,"}) EXPECT_FALSE(is_protobuf(other));
}

// Prometheus 2 stores `le` verbatim, and queries match it as a string.
TEST(TextMetricWriter, WritesShortestBoundsAndEscapesLabelValues) {
  const v1::Run run;
  TextMetricWriter writer(run);
  writer.start_gauge("unknown", "Omitted.").add_series_if(false, 0);
  const std::array bounds{3e-5, 0.1, 1.0};
  const std::array<int64_t, 4> buckets{1, 0, 2, 4};
  writer.start_histogram("a", "b").add_series({7, 0.5, bounds, buckets}, MetricWriter::Labels{{"c", "\"d\\\n"}});
  EXPECT_EQ(writer.take_output(), R"(# HELP a b
# TYPE a histogram
a_count{c="\"d\\\n"} 7
a_sum{c="\"d\\\n"} 0.5
a_bucket{c="\"d\\\n",le="3e-05"} 1
a_bucket{c="\"d\\\n",le="0.1"} 1
a_bucket{c="\"d\\\n",le="1"} 3
a_bucket{c="\"d\\\n",le="+Inf"} 7
)");
}

}  // namespace
}  // namespace jvmwatch
