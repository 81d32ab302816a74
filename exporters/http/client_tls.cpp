#include "exporters/http/client_tls.h"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <mutex>

#include "base/error.h"
#include "base/units.h"
#include "os/watched_files.h"

namespace jvmwatch {
namespace {

constexpr size_t kMaxPemFileBytes = 4 * kMiB;

std::string find_system_ca_bundle() {
  if (const char* path = std::getenv("SSL_CERT_FILE"); path != nullptr && *path != '\0') return path;
  // Debian and Alpine, RHEL, SUSE, and others.
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  throw_error("the system has no CA bundle; set OTEL_EXPORTER_OTLP_CERTIFICATE or SSL_CERT_FILE");
}

// Parsing a system's CA bundle takes far longer than a handshake.
struct ClientContextCache {
  struct Entry {
    WatchedFiles files;
    std::shared_ptr<const TlsContext> context;
  };

  std::mutex mutex;
  std::map<std::array<std::string, 3>, Entry> entries;
};

}  // namespace

std::shared_ptr<const TlsContext> load_client_tls_context(const TlsClientFiles& files) {
  static ClientContextCache& cache = *new ClientContextCache();
  const std::lock_guard lock(cache.mutex);
  ClientContextCache::Entry& entry = cache.entries[{files.ca_path, files.certificate_path, files.key_path}];
  if (entry.context && !entry.files.has_changed()) return entry.context;
  entry = {};
  const auto read_pem = [&](const std::string& path) { return Pem{entry.files.read(path, kMaxPemFileBytes), path}; };
  TlsSettings settings;
  settings.trusted_certificates = read_pem(files.ca_path.empty() ? find_system_ca_bundle() : files.ca_path);
  if (!files.certificate_path.empty()) {
    settings.certificate_chain = read_pem(files.certificate_path);
    settings.private_key = read_pem(files.key_path);
  }
  entry.context = std::make_shared<TlsContext>(TlsContext::Role::kClient, settings);
  return entry.context;
}

}  // namespace jvmwatch
