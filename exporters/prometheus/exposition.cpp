#include "exporters/prometheus/exposition.h"

#include <algorithm>

#include "base/text.h"
#include "exporters/mbeans/mbean_families.h"
#include "exporters/metrics/families.h"
#include "exporters/prometheus/protobuf_format.h"
#include "exporters/prometheus/scalar_text_format.h"
#include "exporters/prometheus/text_format.h"

namespace jvmwatch {
namespace {

// Returns the q parameter in thousandths, HTTP's precision. strtod would depend on the application's locale.
int parse_quality(const std::vector<std::string_view>& parameters) {
  const auto parameter = std::ranges::find_if(parameters, [](std::string_view part) { return part.starts_with("q="); });
  if (parameter == parameters.end() || parameter->starts_with("q=1")) return 1000;
  const std::string_view decimals = parameter->substr(std::min(parameter->size(), sizeof "q=0." - 1));
  int quality = 0;
  for (size_t i = 0; i < 3; ++i) quality = quality * 10 + (i < decimals.size() ? decimals[i] - '0' : 0);
  return quality;
}

bool prefers_protobuf(std::string_view accept_header) {
  std::string header = to_lowercase(accept_header);
  std::erase_if(header, [](char c) { return c == ' ' || c == '\t' || c == '"'; });
  int protobuf_quality = 0;
  int text_quality = 0;
  for (const std::string_view media_range : split(header, ',')) {
    const auto parts = split(media_range, ';');
    const auto has_part = [&](std::string_view part) { return std::ranges::contains(parts, part); };
    if (has_part("application/vnd.google.protobuf") && has_part("proto=io.prometheus.client.metricfamily") &&
        has_part("encoding=delimited")) {
      protobuf_quality = std::max(protobuf_quality, parse_quality(parts));
    } else if (has_part("text/plain") || has_part("text/*") || has_part("*/*")) {
      text_quality = std::max(text_quality, parse_quality(parts));
    }
  }
  return protobuf_quality > 0 && protobuf_quality >= text_quality;
}

}  // namespace

HttpResponse build_scrape_response(const v1::Measures& measures, NamingScheme naming_scheme,
                                   std::string_view accept_header, const MbeanSnapshot* mbeans) {
  const auto write_builtin_families = [&](MetricWriter& writer) {
    if (mbeans == nullptr || !mbeans->excludes_jvm_metrics) write_standard_families(measures, naming_scheme, writer);
    write_jvmwatch_families(measures, writer);
  };
  if (prefers_protobuf(accept_header)) {
    ProtobufMetricWriter writer(measures.run());
    write_builtin_families(writer);
    if (mbeans != nullptr) write_mbean_families(*mbeans, measures.run(), write_builtin_families, writer);
    return {std::string(ProtobufMetricWriter::kContentType), writer.take_output()};
  }
  TextMetricWriter writer(measures.run());
  write_builtin_families(writer);
  HttpResponse response{std::string(TextMetricWriter::kContentType), writer.take_output()};
  if (mbeans != nullptr) {
    ScalarTextWriter scalar_writer(measures.run(), response.body);
    write_mbean_families(*mbeans, measures.run(), write_builtin_families, scalar_writer);
  }
  return response;
}

}  // namespace jvmwatch
