#include "exporters/tls/openssl_support.h"

#include <openssl/err.h>

#include "base/error.h"

namespace jvmwatch {

std::string take_openssl_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "unknown OpenSSL error";
}

void check_openssl(bool is_success, std::string_view message) {
  if (!is_success) throw_error("{}: {}", message, take_openssl_error());
}

BioPointer create_memory_bio(std::string_view contents) {
  BioPointer bio(BIO_new(BIO_s_mem()));
  check_openssl(bio && (contents.empty() || BIO_write(bio.get(), contents.data(), contents.size()) > 0), "BIO_write");
  return bio;
}

std::string drain_bio(BIO* bio) {
  std::string bytes(BIO_ctrl_pending(bio), '\0');
  if (!bytes.empty()) BIO_read(bio, bytes.data(), bytes.size());
  return bytes;
}

}  // namespace jvmwatch
