#pragma once

#include "exporters/http/server.h"
#include "exporters/mbeans/snapshot.h"
#include "exporters/metrics/naming_scheme_id.h"
#include "jvmwatch/v1/measures.pb.h"

namespace jvmwatch {

// Uses the protobuf format if `accept_header` prefers it, otherwise the text format.
HttpResponse build_scrape_response(const v1::Measures& measures, NamingScheme naming_scheme,
                                   std::string_view accept_header, const MbeanSnapshot* mbeans = nullptr);

}  // namespace jvmwatch
