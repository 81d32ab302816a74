#pragma once

#include <memory>

#include "exporters/http/client.h"
#include "exporters/tls/tls_context.h"

namespace jvmwatch {

// Returns the client context for the current contents of `files`, or throws. Thread-safe.
std::shared_ptr<const TlsContext> load_client_tls_context(const TlsClientFiles& files);

}  // namespace jvmwatch
