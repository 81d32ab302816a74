#pragma once

#include <string>

#include "exporters/mbeans/snapshot.h"
#include "exporters/otlp/settings.h"
#include "jvmwatch/v1/measures.pb.h"

namespace jvmwatch {

// Adds this process's value for each standard key that `attributes` lacks. Each call generates a new instance id.
ResourceAttributes add_default_attributes(ResourceAttributes attributes, const v1::Run& run);

// Returns an ExportMetricsServiceRequest with the JVM semantic conventions and the jvmwatch_* families, all cumulative.
std::string serialize_otlp_request(const v1::Measures& measures, const ResourceAttributes& attributes, UnixTime now,
                                   const MbeanSnapshot* mbeans = nullptr);

// A report, as a log record.
struct OtlpLogRecord {
  UnixTime time;
  bool is_error = false;  // Otherwise a warning
  std::string body;
  std::map<std::string, std::string> attributes;
};

// Returns an ExportLogsServiceRequest with `record`, which also gets the constant labels of `run`.
std::string serialize_otlp_logs(const OtlpLogRecord& record, const ResourceAttributes& attributes, const v1::Run& run);

}  // namespace jvmwatch
