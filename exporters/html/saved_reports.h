#pragma once

#include <string>

#include "exporters/http/error_response.h"

namespace jvmwatch {

// Responds to a request for /report or a path below it, with the saved reports of the application `main`.
// `run_directory` is that of this JVM. Blocks on disk I/O.
HttpResponse build_report_response(const HttpRequest& request, const std::string& run_directory,
                                   const std::string& main);

}  // namespace jvmwatch
