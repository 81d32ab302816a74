#include "exporters/otlp/request.h"

#include <unistd.h>

#include <array>
#include <format>
#include <random>

#include "base/text.h"
#include "exporters/mbeans/mbean_families.h"
#include "exporters/metrics/families.h"
#include "jvmwatch/wire/otlp.pb.h"

namespace jvmwatch {
namespace {

namespace otlp = wire::otlp;

otlp::Value& add_attribute(auto& owner, std::string_view key) {
  otlp::Attribute& attribute = *owner.add_attributes();
  *attribute.mutable_key() = key;
  return *attribute.mutable_value();
}

class OtlpMetricWriter : public MetricWriter {
 public:
  OtlpMetricWriter(const v1::Run& run, UnixTime now, otlp::ScopeMetrics& scope)
      : MetricWriter(run),
        start_time_(from_nanos<UnixTime>(run.start_unix_nanos())),
        collection_time_(now),
        scope_(scope) {}

 private:
  void write_family_header() override {
    metric_ = scope_.add_metrics();
    metric_->set_name(get_family().name);
    metric_->set_description(get_family().help);
    metric_->set_unit(get_family().unit);
  }

  void write_number(LabelSpan labels, double value) override {
    const bool is_sum = get_family().type != Type::kGauge && get_family().type != Type::kUntyped;
    otlp::Numbers& numbers = is_sum ? *metric_->mutable_sum() : *metric_->mutable_gauge();
    if (is_sum) {
      numbers.set_temporality(otlp::CUMULATIVE);
      numbers.set_is_monotonic(get_family().type == Type::kCounter);
    }
    otlp::NumberPoint& point = add_point(numbers, labels);
    const bool is_integer = is_sum && (get_family().unit == "By" || get_family().unit.starts_with('{'));
    is_integer ? point.set_integer(static_cast<int64_t>(value)) : point.set_real(value);
  }

  // Always a histogram: no OTLP family is a summary.
  void write_distribution(LabelSpan labels, const Distribution& value) override {
    metric_->mutable_histogram()->set_temporality(otlp::CUMULATIVE);
    otlp::HistogramPoint& point = add_point(*metric_->mutable_histogram(), labels);
    point.set_count(value.count);
    point.set_sum(value.sum);
    point.mutable_bounds()->Add(value.bounds.begin(), value.bounds.end());
    point.mutable_bucket_counts()->Add(value.buckets.begin(), value.buckets.end());
  }

  auto add_point(auto& data, LabelSpan labels) const -> decltype(*data.add_points()) {
    auto& point = *data.add_points();
    point.set_start_unix_nanos(to_nanos(start_time_));
    point.set_unix_nanos(to_nanos(collection_time_));
    for (const auto& [key, text] : labels) {
      otlp::Value& value = add_attribute(point, key);
      key == "jvm.thread.daemon" ? value.set_truth(text == "true") : value.set_text(std::string(text));
    }
    return point;
  }

  const UnixTime start_time_;
  const UnixTime collection_time_;
  otlp::ScopeMetrics& scope_;
  otlp::Metric* metric_ = nullptr;
};

void describe_source(const ResourceAttributes& attributes, const v1::Run& run, otlp::Resource& resource,
                     otlp::Scope& scope) {
  for (const auto& [key, value] : attributes) add_attribute(resource, key).set_text(value);
  if (!attributes.contains("process.pid")) add_attribute(resource, "process.pid").set_integer(run.pid());
  scope.set_name("jvmwatch");
  scope.set_version(run.agent_version());
}

std::string generate_uuid() {
  std::random_device random("/dev/urandom");
  return std::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:04x}{:08x}", random(), random() & 0xffff, random() & 0xfff,
                     (random() & 0x3fff) | 0x8000, random() & 0xffff, random());
}

}  // namespace

ResourceAttributes add_default_attributes(ResourceAttributes attributes, const v1::Run& run) {
  attributes.insert({{"service.name", "unknown_service:java"},
                     {"service.instance.id", generate_uuid()},
                     {"process.runtime.name", run.runtime_name()},
                     {"process.runtime.version", run.runtime_version()},
                     {"telemetry.sdk.name", "jvmwatch"},
                     {"telemetry.sdk.language", "java"},
                     {"telemetry.sdk.version", run.agent_version()}});
  if (std::array<char, 256> host{}; gethostname(host.data(), host.size() - 1) == 0) {
    attributes.emplace("host.name", to_valid_utf8(host.data()));
  }
  return attributes;
}

std::string serialize_otlp_request(const v1::Measures& measures, const ResourceAttributes& attributes, UnixTime now,
                                   const MbeanSnapshot* mbeans) {
  // An arena allocates a few large blocks, which avoids fragmenting the application's malloc heap.
  google::protobuf::Arena arena;
  auto& request = *google::protobuf::Arena::CreateMessage<otlp::ExportRequest>(&arena);
  otlp::ResourceMetrics& batch = *request.mutable_resource_metrics();
  otlp::ScopeMetrics& scope = *batch.mutable_scope_metrics();
  describe_source(attributes, measures.run(), *batch.mutable_resource(), *scope.mutable_scope());
  OtlpMetricWriter writer(measures.run(), now, scope);
  const auto write_builtin_families = [&](MetricWriter& target) {
    if (mbeans == nullptr || !mbeans->excludes_jvm_metrics) write_otlp_families(measures, target);
    write_jvmwatch_families(measures, target);
  };
  write_builtin_families(writer);
  if (mbeans != nullptr) write_mbean_families(*mbeans, measures.run(), write_builtin_families, writer);
  return request.SerializeAsString();
}

std::string serialize_otlp_logs(const OtlpLogRecord& record, const ResourceAttributes& attributes, const v1::Run& run) {
  otlp::LogsRequest request;
  otlp::ResourceLogs& batch = *request.mutable_resource_logs();
  describe_source(attributes, run, *batch.mutable_resource(), *batch.mutable_scope_logs()->mutable_scope());
  otlp::LogRecord& output = *batch.mutable_scope_logs()->add_records();
  output.set_unix_nanos(to_nanos(record.time));
  output.set_observed_unix_nanos(to_nanos(UnixClock::now()));
  output.set_severity(record.is_error ? otlp::ERROR : otlp::WARN);
  output.set_severity_text(otlp::Severity_Name(output.severity()));
  output.set_event_name("jvmwatch.report");
  output.mutable_body()->set_text(record.body);
  for (const auto& [key, value] : record.attributes) add_attribute(output, key).set_text(value);
  for (const auto& [key, value] : run.labels()) add_attribute(output, key).set_text(value);
  return request.SerializeAsString();
}

}  // namespace jvmwatch
