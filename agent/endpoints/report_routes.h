#pragma once

#include "exporters/http/server.h"
#include "exporters/recording/recorder.h"

namespace jvmwatch {

// Adds /report and the paths below it, and starts the thread that reads the files, so that an unresponsive disk delays
// no scrape. `recorder` is null if recording is off. `main` identifies the application among the runs in `dir=`.
void add_report_routes(HttpServer& server, const Recorder* recorder, const std::string& main);

}  // namespace jvmwatch
