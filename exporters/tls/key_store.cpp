#include "exporters/tls/key_store.h"

#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <openssl/x509v3.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "exporters/tls/openssl_support.h"

namespace jvmwatch {
namespace {

// PKCS12_parse() would return only the first key, and no attributes.
struct KeyStoreEntries {
  std::vector<std::pair<std::string, KeyPointer>> keys;  // With their aliases, in lower case
  std::vector<CertificatePointer> certificates;
  std::string trusted_pem;
};

void free_safes(STACK_OF(PKCS7) * safes) { sk_PKCS7_pop_free(safes, PKCS7_free); }
void free_bags(STACK_OF(PKCS12_SAFEBAG) * bags) { sk_PKCS12_SAFEBAG_pop_free(bags, PKCS12_SAFEBAG_free); }

std::string format_certificate_pem(X509* certificate) {
  const BioPointer output = create_memory_bio();
  check_openssl(PEM_write_bio_X509(output.get(), certificate) == 1, "PEM_write_bio_X509");
  return drain_bio(output.get());
}

bool is_trusted_by_java(const PKCS12_SAFEBAG* bag) {
  const OpenSslPointer<ASN1_OBJECT, ASN1_OBJECT_free> trusted_key_usage(OBJ_txt2obj("2.16.840.1.113894.746875.1.1", 1));
  return PKCS12_SAFEBAG_get0_attr(bag, NID_localKeyID) != nullptr ||
         (trusted_key_usage &&
          X509at_get_attr_by_OBJ(PKCS12_SAFEBAG_get0_attrs(bag), trusted_key_usage.get(), -1) >= 0);
}

std::string get_bag_alias(PKCS12_SAFEBAG* bag) {
  const auto free_text = [](char* text) { OPENSSL_free(text); };
  const std::unique_ptr<char, decltype(free_text)> alias(PKCS12_get_friendlyname(bag));
  return alias ? to_lowercase(alias.get()) : "";
}

void add_bag(PKCS12_SAFEBAG* bag, const char* password, KeyStoreEntries& entries) {
  const int type = PKCS12_SAFEBAG_get_nid(bag);
  if (type == NID_keyBag || type == NID_pkcs8ShroudedKeyBag) {
    const OpenSslPointer<PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free> decrypted(
        type == NID_keyBag ? nullptr : PKCS12_decrypt_skey(bag, password, -1));
    const PKCS8_PRIV_KEY_INFO* info = type == NID_keyBag ? PKCS12_SAFEBAG_get0_p8inf(bag) : decrypted.get();
    entries.keys.emplace_back(get_bag_alias(bag), KeyPointer(info != nullptr ? EVP_PKCS82PKEY(info) : nullptr));
  } else if (CertificatePointer certificate{PKCS12_SAFEBAG_get1_cert(bag)}) {
    if (is_trusted_by_java(bag)) entries.trusted_pem += format_certificate_pem(certificate.get());
    entries.certificates.push_back(std::move(certificate));
  }
}

KeyStoreEntries read_entries(const KeyStore& store) {
  if (store.contents.starts_with("\xFE\xED\xFE\xED") || store.contents.starts_with("\xCE\xCE\xCE\xCE")) {
    throw_error("{} is a JKS or JCEKS key store; convert it with keytool -importkeystore -deststoretype PKCS12",
                store.path);
  }
  // The keytool of older JDKs encrypts certificates with RC2. The provider is built in, and is never unloaded.
  if (OSSL_PROVIDER_available(nullptr, "legacy") == 0) OSSL_PROVIDER_try_load(nullptr, "legacy", 1);
  const OpenSslPointer<PKCS12, PKCS12_free> file(d2i_PKCS12_bio(create_memory_bio(store.contents).get(), nullptr));
  if (!file) throw_error("{} is not a PKCS#12 key store", store.path);
  const char* password = store.password.c_str();
  if (PKCS12_mac_present(file.get()) == 1 && PKCS12_verify_mac(file.get(), password, -1) != 1) {
    // PKCS#12 has two encodings of the empty password.
    if (!store.password.empty() || PKCS12_verify_mac(file.get(), nullptr, 0) != 1) {
      throw_error("the password of {} is incorrect", store.path);
    }
    password = nullptr;
  }
  const OpenSslPointer<STACK_OF(PKCS7), free_safes> safes(PKCS12_unpack_authsafes(file.get()));
  KeyStoreEntries entries;
  for (int safe_index = 0; safe_index < sk_PKCS7_num(safes.get()); ++safe_index) {
    PKCS7* safe = sk_PKCS7_value(safes.get(), safe_index);
    const OpenSslPointer<STACK_OF(PKCS12_SAFEBAG), free_bags> bags(
        PKCS7_type_is_data(safe) ? PKCS12_unpack_p7data(safe) : PKCS12_unpack_p7encdata(safe, password, -1));
    check_openssl(bags != nullptr, "cannot decrypt " + store.path);
    for (int index = 0; index < sk_PKCS12_SAFEBAG_num(bags.get()); ++index) {
      add_bag(sk_PKCS12_SAFEBAG_value(bags.get(), index), password, entries);
    }
  }
  return entries;
}

// Removes and returns the first certificate that satisfies `predicate`, or returns null.
CertificatePointer take_certificate(std::vector<CertificatePointer>& certificates, const auto& predicate) {
  const auto found = std::ranges::find_if(certificates, predicate, &CertificatePointer::get);
  if (found == certificates.end()) return nullptr;
  CertificatePointer certificate = std::move(*found);
  certificates.erase(found);
  return certificate;
}

}  // namespace

void KeyStore::export_identity(const std::string& alias, TlsSettings& settings) const {
  KeyStoreEntries entries = read_entries(*this);
  const auto entry = std::ranges::find_if(
      entries.keys, [&](const auto& key) { return entries.keys.size() == 1 || key.first == to_lowercase(alias); });
  if (entry == entries.keys.end()) throw_error("{} has no private key with the alias '{}'", path, alias);
  const EVP_PKEY* key = entry->second.get();
  if (key == nullptr)
    throw_error("the key in {} has another password than the store, or is not RSA, EC or EdDSA", path);
  const BioPointer output = create_memory_bio();
  check_openssl(PEM_write_bio_PrivateKey(output.get(), key, nullptr, nullptr, 0, nullptr, nullptr) == 1,
                "cannot export the key in " + path);
  settings.private_key = {drain_bio(output.get()), path};

  settings.certificate_chain = {"", path};
  CertificatePointer certificate =
      take_certificate(entries.certificates, [&](X509* leaf) { return X509_check_private_key(leaf, key) == 1; });
  if (!certificate) throw_error("{} has no certificate for its private key", path);
  while (certificate) {
    settings.certificate_chain.text += format_certificate_pem(certificate.get());
    if (X509_self_signed(certificate.get(), 0) == 1) break;
    certificate = take_certificate(
        entries.certificates, [&](X509* issuer) { return X509_check_issued(issuer, certificate.get()) == X509_V_OK; });
  }
}

Pem KeyStore::export_trusted_certificates() const {
  Pem pem{read_entries(*this).trusted_pem, path};
  if (pem.text.empty()) throw_error("{} has no trusted certificate entry", path);
  return pem;
}

}  // namespace jvmwatch
