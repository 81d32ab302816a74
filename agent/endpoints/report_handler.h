#pragma once

#include "agent/endpoints/control_server.h"
#include "agent/incidents/incident_service.h"

namespace jvmwatch {

// Serves `jvmwatch report`: creates a report on request, and turns allocation sampling on or off.
void add_report_handlers(ControlServer& server, IncidentService& incidents);

}  // namespace jvmwatch
