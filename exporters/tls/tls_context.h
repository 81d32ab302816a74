#pragma once

#include <memory>
#include <string>
#include <vector>

struct ssl_ctx_st;
struct x509_store_ctx_st;

namespace jvmwatch {

// PEM text, and the file or key that error messages name as its source.
struct Pem {
  std::string text;
  std::string source;
};

struct TlsSettings {
  Pem certificate_chain;  // Leaf first. Optional for a client
  Pem private_key;
  Pem trusted_certificates;

  bool allows_tls12 = true;
  bool allows_tls13 = true;
  std::vector<std::string> tls12_cipher_suites;  // IANA names. If empty, the defaults
  std::vector<std::string> tls13_cipher_suites;
  std::vector<std::string> curves;  // OpenSSL's names. If empty, the defaults

  // Only for a server. A client always verifies.
  bool requests_client_certificate = false;
  bool requires_client_certificate = false;
  bool verifies_client_certificate = false;
  std::vector<std::string> allowed_client_names;  // Subject alternative names. If empty, any
};

// Appends `iana_name` to the cipher suites of its protocol version. Returns false if it is unknown.
bool add_cipher_suite(TlsSettings& settings, const std::string& iana_name);

// The immutable configuration that sessions share. Thread-safe.
class TlsContext {
 public:
  enum class Role { kClient, kServer };

  // Throws if `settings` cannot be applied in full.
  TlsContext(Role role, const TlsSettings& settings);
  TlsContext(const TlsContext&) = delete;

  bool requires_client_certificate() const { return requires_client_certificate_; }

 private:
  friend class TlsSession;

  void configure_protocol(const TlsSettings& settings);
  void configure_server(const TlsSettings& settings);
  bool accept_client_certificate(x509_store_ctx_st* chain) const;

  const std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
  const bool requires_client_certificate_;
  const bool verifies_client_certificate_;
  const std::vector<std::string> allowed_client_names_;
};

}  // namespace jvmwatch
