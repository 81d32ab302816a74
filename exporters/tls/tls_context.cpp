#include "exporters/tls/tls_context.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "exporters/tls/openssl_support.h"

namespace jvmwatch {
namespace {

// ChaCha20 is first: without assembly, it is faster than AES and runs in constant time.
constexpr const char* kDefaultTls12Ciphers = "ECDHE+CHACHA20:ECDHE+AESGCM";
constexpr const char* kDefaultTls13Ciphers =
    "TLS_CHACHA20_POLY1305_SHA256:TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384";
constexpr int kSecurityLevel = 2;  // 112 bits: RSA keys of at least 2,048 bits, and no SHA-1 signatures

int refuse_passphrase(char* /*buffer*/, int /*size*/, int /*is_writing*/, void* /*argument*/) { return -1; }

std::vector<CertificatePointer> parse_certificates(const Pem& pem) {
  const BioPointer input = create_memory_bio(pem.text);
  std::vector<CertificatePointer> certificates;
  ERR_clear_error();
  while (X509* certificate = PEM_read_bio_X509(input.get(), nullptr, refuse_passphrase, nullptr)) {
    certificates.emplace_back(certificate);
  }
  check_openssl(ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE,
                pem.source + " has an invalid certificate");
  ERR_clear_error();
  if (certificates.empty()) throw_error("{} has no PEM certificate", pem.source);
  return certificates;
}

void set_identity(SSL_CTX* context, const Pem& chain, const Pem& private_key) {
  const auto certificates = parse_certificates(chain);
  const KeyPointer key(
      PEM_read_bio_PrivateKey(create_memory_bio(private_key.text).get(), nullptr, refuse_passphrase, nullptr));
  if (!key) throw_error("{} has no unencrypted RSA, EC or EdDSA private key in PEM format", private_key.source);
  if (X509_check_private_key(certificates.front().get(), key.get()) != 1) {
    throw_error("the key in {} does not match the certificate in {}", private_key.source, chain.source);
  }
  ERR_clear_error();
  const std::string message = "cannot use the certificate in " + chain.source;
  check_openssl(SSL_CTX_use_cert_and_key(context, certificates.front().get(), key.get(), nullptr, 1) == 1, message);
  for (const CertificatePointer& issuer : certificates | std::views::drop(1)) {
    check_openssl(SSL_CTX_add1_chain_cert(context, issuer.get()) == 1, message);
  }
}

void add_trust_anchors(SSL_CTX* context, const Pem& pem, TlsContext::Role role) {
  X509_STORE* store = SSL_CTX_get_cert_store(context);
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);  // As in Go and Java, an anchor need not be self-signed
  for (const CertificatePointer& certificate : parse_certificates(pem)) {
    check_openssl(X509_STORE_add_cert(store, certificate.get()) == 1 &&
                      (role == TlsContext::Role::kClient || SSL_CTX_add_client_CA(context, certificate.get()) == 1),
                  "cannot trust the certificates in " + pem.source);
  }
}

// Returns an empty string unless `name` is a DNS name, an email address, a URI or an IP address.
std::string format_alternative_name(const GENERAL_NAME* name) {
  int type = 0;
  const auto* value = static_cast<const ASN1_STRING*>(GENERAL_NAME_get0_value(name, &type));
  if (type != GEN_DNS && type != GEN_EMAIL && type != GEN_URI && type != GEN_IPADD) return "";
  std::string bytes(reinterpret_cast<const char*>(ASN1_STRING_get0_data(value)), ASN1_STRING_length(value));
  if (type != GEN_IPADD) return bytes;
  if (bytes.size() != sizeof(in_addr) && bytes.size() != sizeof(in6_addr)) return "";
  char text[INET6_ADDRSTRLEN] = "";
  inet_ntop(bytes.size() == sizeof(in_addr) ? AF_INET : AF_INET6, bytes.data(), text, sizeof text);
  return text;
}

bool has_alternative_name(const X509* certificate, const std::vector<std::string>& allowed_names) {
  const OpenSslPointer<GENERAL_NAMES, GENERAL_NAMES_free> names(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  for (int index = 0; index < sk_GENERAL_NAME_num(names.get()); ++index) {
    const std::string name = format_alternative_name(sk_GENERAL_NAME_value(names.get(), index));
    if (!name.empty() && std::ranges::contains(allowed_names, name)) return true;
  }
  return false;
}

}  // namespace

bool add_cipher_suite(TlsSettings& settings, const std::string& iana_name) {
  if (std::string_view(OPENSSL_cipher_name(iana_name.c_str())) == "(NONE)") return false;
  if (iana_name.ends_with("_SCSV")) return true;  // A signal in the handshake, which Java lists as a cipher suite
  (iana_name.contains("_WITH_") ? settings.tls12_cipher_suites : settings.tls13_cipher_suites).push_back(iana_name);
  return true;
}

TlsContext::TlsContext(Role role, const TlsSettings& settings)
    : context_(SSL_CTX_new(role == Role::kServer ? TLS_server_method() : TLS_client_method()), SSL_CTX_free),
      requires_client_certificate_(settings.requires_client_certificate),
      verifies_client_certificate_(settings.verifies_client_certificate),
      allowed_client_names_(settings.allowed_client_names) {
  check_openssl(context_ != nullptr, "SSL_CTX_new");
  configure_protocol(settings);
  if (role == Role::kServer || !settings.certificate_chain.source.empty()) {
    set_identity(context_.get(), settings.certificate_chain, settings.private_key);
  }
  if (role == Role::kClient || verifies_client_certificate_) {
    add_trust_anchors(context_.get(), settings.trusted_certificates, role);
  }
  role == Role::kServer ? configure_server(settings) : SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
}

void TlsContext::configure_protocol(const TlsSettings& settings) {
  SSL_CTX* context = context_.get();
  if (!settings.allows_tls12 && !settings.allows_tls13) throw_error("the settings allow neither TLS 1.2 nor TLS 1.3");
  SSL_CTX_set_min_proto_version(context, settings.allows_tls12 ? TLS1_2_VERSION : TLS1_3_VERSION);
  SSL_CTX_set_max_proto_version(context, settings.allows_tls13 ? TLS1_3_VERSION : TLS1_2_VERSION);
  SSL_CTX_set_security_level(context, kSecurityLevel);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  // Without resumption and renegotiation, each connection has exactly one handshake, which checks the certificates.
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);

  std::string tls12_ciphers = settings.tls12_cipher_suites.empty() ? kDefaultTls12Ciphers : "";
  for (const std::string& name : settings.tls12_cipher_suites) {
    tls12_ciphers.append(OPENSSL_cipher_name(name.c_str())).append(":");
  }
  const std::string tls13_ciphers =
      settings.tls13_cipher_suites.empty() ? kDefaultTls13Ciphers : join(settings.tls13_cipher_suites, ":");
  check_openssl(SSL_CTX_set_cipher_list(context, (tls12_ciphers + ":!aNULL:!eNULL").c_str()) == 1 &&
                    SSL_CTX_set_ciphersuites(context, tls13_ciphers.c_str()) == 1,
                "cannot use the cipher suites");
  std::string curves = join(settings.curves, ":");
  check_openssl(curves.empty() || SSL_CTX_set1_groups_list(context, curves.data()) == 1, "cannot use the curves");
}

void TlsContext::configure_server(const TlsSettings& settings) {
  if (!settings.requests_client_certificate) return;
  SSL_CTX_set_verify(context_.get(),
                     SSL_VERIFY_PEER | (requires_client_certificate_ ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0), nullptr);
  const auto verify_chain = [](X509_STORE_CTX* chain, void* self) noexcept {
    try {
      return static_cast<const TlsContext*>(self)->accept_client_certificate(chain) ? 1 : 0;
    } catch (const std::bad_alloc&) {
      return 0;
    }
  };
  SSL_CTX_set_cert_verify_callback(context_.get(), verify_chain, this);
}

bool TlsContext::accept_client_certificate(X509_STORE_CTX* chain) const {
  if (verifies_client_certificate_ && X509_verify_cert(chain) != 1) return false;
  if (allowed_client_names_.empty() || has_alternative_name(X509_STORE_CTX_get0_cert(chain), allowed_client_names_)) {
    return true;
  }
  X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_REJECTED);
  return false;
}

}  // namespace jvmwatch
