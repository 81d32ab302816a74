#include "exporters/tls/tls_session.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "exporters/tls/openssl_support.h"

namespace jvmwatch {

TlsSession::TlsSession(std::shared_ptr<const TlsContext> context, const std::string& server_host)
    : context_(std::move(context)), ssl_(SSL_new(context_->context_.get()), SSL_free) {
  SSL* ssl = ssl_.get();
  check_openssl(ssl != nullptr, "SSL_new");
  SSL_set0_rbio(ssl, create_memory_bio().release());
  SSL_set0_wbio(ssl, create_memory_bio().release());
  if (SSL_is_server(ssl) == 1) {
    SSL_set_accept_state(ssl);
    return;
  }
  SSL_set_connect_state(ssl);
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), server_host.c_str()) == 1) return;
  std::string name = server_host.substr(0, server_host.find_last_not_of('.') + 1);
  SSL_set_hostflags(ssl, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  // An empty name would disable the check, and one that starts with a dot would match every subdomain.
  if (name.empty() || name.starts_with('.')) throw_error("invalid host name '{}'", server_host);
  check_openssl(SSL_set1_host(ssl, name.c_str()) == 1 && SSL_set_tlsext_host_name(ssl, name.data()) == 1,
                "invalid host name");
}

Result<std::string> TlsSession::decrypt(std::string_view ciphertext) {
  SSL* ssl = ssl_.get();
  if (is_closed_by_peer()) return make_error("data follows close_notify");
  ERR_clear_error();
  if (!ciphertext.empty() && BIO_write(SSL_get_rbio(ssl), ciphertext.data(), ciphertext.size()) <= 0) {
    return std::unexpected(take_openssl_error());
  }
  std::string plaintext;
  char buffer[4096];
  int size = 0;
  while ((size = SSL_read(ssl, buffer, sizeof buffer)) > 0) plaintext.append(buffer, size);
  const int error = SSL_get_error(ssl, size);
  is_established_ = is_established_ || SSL_is_init_finished(ssl) == 1;
  if (error == SSL_ERROR_WANT_READ || (error == SSL_ERROR_ZERO_RETURN && is_established_)) return plaintext;
  const long verify_result = SSL_get_verify_result(ssl);
  if (verify_result == X509_V_OK) return std::unexpected(take_openssl_error());
  return make_error("{}: {}", take_openssl_error(), X509_verify_cert_error_string(verify_result));
}

Result<> TlsSession::encrypt(std::string_view plaintext) {
  ERR_clear_error();
  size_t size = 0;
  if (SSL_write_ex(ssl_.get(), plaintext.data(), plaintext.size(), &size) == 1) return {};
  return std::unexpected(take_openssl_error());
}

void TlsSession::shut_down() { SSL_shutdown(ssl_.get()); }

std::string TlsSession::take_output() {
  std::string output = drain_bio(SSL_get_wbio(ssl_.get()));
  // A memory BIO never shrinks, so an idle connection would retain the size of its largest response.
  if (is_established_ && output.size() > SSL3_RT_MAX_PLAIN_LENGTH) {
    SSL_set0_wbio(ssl_.get(), create_memory_bio().release());
  }
  return output;
}

bool TlsSession::is_closed_by_peer() const { return (SSL_get_shutdown(ssl_.get()) & SSL_RECEIVED_SHUTDOWN) != 0; }

}  // namespace jvmwatch
