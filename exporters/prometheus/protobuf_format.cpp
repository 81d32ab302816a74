#include "exporters/prometheus/protobuf_format.h"

#include <google/protobuf/io/coded_stream.h>

#include "proto/buckets.h"

namespace jvmwatch {
namespace {

using wire::prometheus::MetricFamily;

// A span is a sequence of non-empty buckets, with an offset from the end of the previous span. Counts are
// delta-encoded.
void add_native_buckets(const MetricWriter::Distribution& value, wire::prometheus::Distribution& message) {
  int64_t zero_count = value.count;
  int64_t previous_count = 0;
  int gap = value.first_fine_bucket;
  wire::prometheus::Span* span = nullptr;
  for (const int64_t count : value.fine_buckets) {
    if (count == 0 && value.count > 0) {  // Prometheus takes a histogram without buckets for a classic one
      ++gap;
      span = nullptr;
      continue;
    }
    if (span == nullptr) (span = message.add_positive_spans())->set_offset(std::exchange(gap, 0));
    span->set_length(span->length() + 1);
    message.add_positive_deltas(count - std::exchange(previous_count, count));
    zero_count -= count;
  }
  message.set_schema(kFineSchema);
  message.set_zero_count(zero_count);
}

}  // namespace

void ProtobufMetricWriter::flush_family() {
  using google::protobuf::io::CodedOutputStream;
  if (!message_.has_name()) return;
  const auto size = static_cast<uint32_t>(message_.ByteSizeLong());
  const size_t start = bytes_.size();
  bytes_.resize(start + CodedOutputStream::VarintSize32(size) + size);
  message_.SerializeWithCachedSizesToArray(
      CodedOutputStream::WriteVarint32ToArray(size, reinterpret_cast<uint8_t*>(&bytes_[start])));
  message_.Clear();
}

void ProtobufMetricWriter::write_family_header() {
  constexpr MetricFamily::Type kTypes[] = {MetricFamily::GAUGE,   MetricFamily::GAUGE,     MetricFamily::COUNTER,
                                           MetricFamily::SUMMARY, MetricFamily::HISTOGRAM, MetricFamily::UNTYPED};
  flush_family();
  message_.set_name(get_family().name);
  message_.set_help(get_family().help);
  message_.set_type(kTypes[static_cast<int>(get_family().type)]);
}

wire::prometheus::Metric& ProtobufMetricWriter::add_metric(LabelSpan labels) {
  wire::prometheus::Metric& metric = *message_.add_metrics();
  for (const auto& [name, value] : labels) {
    wire::prometheus::Label& label = *metric.add_labels();
    *label.mutable_name() = name;
    *label.mutable_value() = value;
  }
  return metric;
}

void ProtobufMetricWriter::write_number(LabelSpan labels, double value) {
  wire::prometheus::Metric& metric = add_metric(labels);
  if (get_family().type == Type::kUntyped) return metric.mutable_untyped()->set_value(value);
  (get_family().type == Type::kCounter ? metric.mutable_counter() : metric.mutable_gauge())->set_value(value);
}

void ProtobufMetricWriter::write_distribution(LabelSpan labels, const Distribution& value) {
  wire::prometheus::Metric& metric = add_metric(labels);
  auto& message = get_family().type == Type::kSummary ? *metric.mutable_summary() : *metric.mutable_histogram();
  message.set_count(value.count);
  message.set_sum(value.sum);
  int64_t cumulative_count = 0;
  for (size_t i = 0; i < value.bounds.size(); ++i) {
    wire::prometheus::Bucket& bucket = *message.add_buckets();
    bucket.set_cumulative_count(cumulative_count += value.buckets[i]);
    bucket.set_upper_bound(value.bounds[i]);
  }
  if (!value.fine_buckets.empty()) add_native_buckets(value, message);
}

std::string ProtobufMetricWriter::take_output() {
  flush_family();
  return std::move(bytes_);
}

}  // namespace jvmwatch
