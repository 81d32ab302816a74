#pragma once

#include "agent/endpoints/control_server.h"
#include "agent/metrics/metric_registry.h"
#include "exporters/recording/recorder.h"

namespace jvmwatch {

// The handler flushes the recording before it responds, so that the CLI reads current events. `recorder` may be null.
void add_status_handler(ControlServer& server, const v1::Run& run, const std::string& listen_address, bool has_tls,
                        MetricRegistry& registry, Recorder* recorder);

}  // namespace jvmwatch
