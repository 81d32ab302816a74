#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "exporters/http/client.h"

namespace jvmwatch {

using ResourceAttributes = std::map<std::string, std::string>;

// Where one kind of telemetry is sent.
struct OtlpSignal {
  HttpEndpoint endpoint;
  Duration timeout = 10s;
};

struct OtlpSettings {
  bool is_disabled = false;  // By OTEL_SDK_DISABLED
  OtlpSignal metrics;
  std::optional<OtlpSignal> logs;  // Empty for OTEL_LOGS_EXPORTER=none
  Duration interval = 60s;
  ResourceAttributes resource_attributes;  // From OTEL_RESOURCE_ATTRIBUTES and OTEL_SERVICE_NAME
  std::vector<std::string> warnings;       // One line for each ignored variable
};

// Reads `url` and the standard OTEL_* variables. `get_variable` behaves like getenv. Throws if `url` is invalid.
OtlpSettings read_otlp_settings(std::string_view url, const std::function<const char*(const char*)>& get_variable);

}  // namespace jvmwatch
