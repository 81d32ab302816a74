#pragma once

#include <string>

#include "exporters/tls/tls_context.h"

namespace jvmwatch {

// A Java key store in PKCS#12 format. Its functions throw an error that names `path`.
struct KeyStore {
  std::string path;
  std::string contents;
  std::string password;

  // Sets the private key named `alias`, or else the store's only one, and its certificate chain.
  void export_identity(const std::string& alias, TlsSettings& settings) const;

  // Returns the certificates that Java trusts: those of trusted entries, and the leaf of each key entry.
  Pem export_trusted_certificates() const;
};

}  // namespace jvmwatch
