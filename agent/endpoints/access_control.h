#pragma once

#include "agent/hotspot/jvm.h"
#include "agent/options/options.h"
#include "exporters/http/access_policy.h"

namespace jvmwatch {

// Reads web_config and the httpServer section of the mbeans file. Throws if the port must stay closed. The result logs
// each failed reload, and reports it as a failure of the `http` feature.
AccessControl create_access_control(const Options& options, const Jvm& jvm);

}  // namespace jvmwatch
