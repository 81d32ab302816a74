#include "exporters/tls/password_hash.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "base/error.h"
#include "base/text.h"
#include "exporters/tls/openssl_support.h"

extern "C" {
#include <crypt_blowfish.h>
}

namespace jvmwatch {
namespace {

constexpr size_t kBcryptTextBytes = 60;
constexpr uint64_t kMinBcryptCost = 4;
constexpr uint64_t kMaxBcryptCost = 18;  // About 20 s of CPU time. Each step doubles it

std::string compute_bcrypt(const std::string& password, const std::string& setting) {
  char text[kBcryptTextBytes + 1];
  // The library would ignore whatever follows a NUL.
  if (password.contains('\0')) return "";
  return _crypt_blowfish_rn(password.c_str(), setting.c_str(), text, sizeof text) != nullptr ? text : "";
}

std::string compute_pbkdf2(const std::string& password, const PasswordHash& hash) {
  std::string key(hash.expected.size(), '\0');
  const OpenSslPointer<EVP_MD, EVP_MD_free> digest(EVP_MD_fetch(nullptr, hash.digest_name.c_str(), nullptr));
  check_openssl(digest && PKCS5_PBKDF2_HMAC(password.data(), password.size(), get_unsigned_data(hash.salt),
                                            hash.salt.size(), hash.iteration_count, digest.get(), key.size(),
                                            reinterpret_cast<unsigned char*>(key.data())) == 1,
                "PKCS5_PBKDF2_HMAC");
  return key;
}

}  // namespace

std::string compute_digest(const std::string& digest_name, std::string_view bytes) {
  unsigned char digest[EVP_MAX_MD_SIZE];
  size_t size = 0;
  check_openssl(EVP_Q_digest(nullptr, digest_name.c_str(), nullptr, bytes.data(), bytes.size(), digest, &size) == 1,
                digest_name);
  return {digest, digest + size};
}

PasswordHash PasswordHash::parse_bcrypt(const std::string& text) {
  constexpr std::string_view kAlphabet = "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
  const auto fields = split(text, '$');
  if (text.size() != kBcryptTextBytes || fields.size() != 4 || !fields[0].empty() ||
      (fields[1] != "2a" && fields[1] != "2b" && fields[1] != "2y") || fields[2].size() != 2 ||
      fields[3].find_first_not_of(kAlphabet) != std::string_view::npos) {
    throw_error("expected a bcrypt hash, as from htpasswd -nB");
  }
  if (const uint64_t cost = parse_leading_number(fields[2]); cost < kMinBcryptCost || cost > kMaxBcryptCost) {
    throw_error("expected a bcrypt cost from {} to {}", kMinBcryptCost, kMaxBcryptCost);
  }
  return {.scheme = Scheme::kBcrypt, .expected = text};
}

PasswordHash PasswordHash::hash_plaintext(std::string_view password) {
  return {.scheme = Scheme::kSaltedDigest,
          .expected = compute_digest("SHA256", std::string(":").append(password)),
          .digest_name = "SHA256"};
}

bool PasswordHash::verify_password(const std::string& password) const {
  const std::string actual = scheme == Scheme::kBcrypt   ? compute_bcrypt(password, expected)
                             : scheme == Scheme::kPbkdf2 ? compute_pbkdf2(password, *this)
                                                         : compute_digest(digest_name, salt + ":" + password);
  return !actual.empty() && actual.size() == expected.size() &&
         CRYPTO_memcmp(actual.data(), expected.data(), actual.size()) == 0;
}

}  // namespace jvmwatch
