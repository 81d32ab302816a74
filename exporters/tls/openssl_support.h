#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

// OpenSSL is built to initialize itself on first use, without openssl.cnf, exit handlers or CPU detection.
namespace jvmwatch {

template <auto kFree>
struct OpenSslDeleter {
  void operator()(auto* object) const { kFree(object); }
};

template <typename Object, auto kFree>
using OpenSslPointer = std::unique_ptr<Object, OpenSslDeleter<kFree>>;

using BioPointer = OpenSslPointer<BIO, BIO_free>;
using CertificatePointer = OpenSslPointer<X509, X509_free>;
using KeyPointer = OpenSslPointer<EVP_PKEY, EVP_PKEY_free>;

// Returns the reason of the thread's oldest error, and clears its error queue.
std::string take_openssl_error();

// Throws "`message`: REASON" unless `is_success`.
void check_openssl(bool is_success, std::string_view message);

BioPointer create_memory_bio(std::string_view contents = {});
std::string drain_bio(BIO* bio);

inline const unsigned char* get_unsigned_data(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

}  // namespace jvmwatch
