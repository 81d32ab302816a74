#include "exporters/web_config/jmx_server_config.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "exporters/tls/key_store.h"
#include "exporters/web_config/config_section.h"

namespace jvmwatch {
namespace {

constexpr std::string_view kSectionKey = "httpserver";

// Returns the first line on which httpServer looks like a key, rather than part of a comment, name or pattern.
std::optional<size_t> find_section_line(std::string text) {
  constexpr std::string_view kNameCharacters = "abcdefghijklmnopqrstuvwxyz0123456789.<*";
  // This also removes a BOM, and reduces UTF-16 to ASCII.
  std::erase_if(text, [](unsigned char c) { return c == '\0' || c > '~'; });
  text = to_lowercase(text);
  for (size_t line_number = 1; const std::string_view line : split(text, '\n')) {
    const bool is_comment = trim_whitespace(line).starts_with('#');
    for (size_t offset = 0; !is_comment && (offset = line.find(kSectionKey, offset)) != line.npos; ++offset) {
      const size_t previous = line.substr(0, offset).find_last_not_of(" \t\"'");
      std::string_view rest = line.substr(offset + kSectionKey.size());
      if (rest.starts_with(':')) rest.remove_prefix(1);
      const bool starts_key = previous == line.npos || std::string_view("{,?\r").contains(line[previous]);
      if (starts_key && (rest.empty() || !kNameCharacters.contains(rest.front()))) return line_number;
    }
    ++line_number;
  }
  return std::nullopt;
}

// A value of the form ${NAME} comes from the environment.
std::string resolve_variable(const ConfigSection& section, std::string_view key, const std::string& value) {
  const std::string_view trimmed = trim_whitespace(value);
  if (!trimmed.starts_with("${") || !trimmed.ends_with('}')) return value;
  const std::string name(trim_whitespace(trimmed.substr(2, trimmed.size() - 3)));
  const char* variable = std::getenv(name.c_str());
  const std::string_view resolved = trim_whitespace(variable != nullptr ? variable : "");
  if (resolved.empty()) section.throw_at(key, std::format("the environment variable {} is not set", name));
  return std::string(resolved);
}

std::string read_hex_hash(const ConfigSection& basic) {
  std::string digits(trim_whitespace(basic.get_required_string("passwordHash")));
  std::erase(digits, ':');
  std::string bytes;
  for (size_t offset = 0; offset + 2 <= digits.size(); offset += 2) {
    uint8_t byte = 0;
    const char* end = digits.data() + offset + 2;
    if (std::from_chars(end - 2, end, byte, 16).ptr == end) bytes += static_cast<char>(byte);
  }
  if (bytes.empty() || 2 * bytes.size() != digits.size()) basic.throw_at("passwordHash", "expected hexadecimal bytes");
  return bytes;
}

PasswordHash read_password_hash(const ConfigSection& basic) {
  constexpr const char* kDigestNames[] = {"SHA1", "SHA256", "SHA512"};
  constexpr int kDefaultIterationCounts[] = {1'300'000, 600'000, 210'000};
  constexpr size_t kDigestCount = std::size(kDigestNames);
  const size_t algorithm = basic.parse_choice("algorithm", basic.get_string("algorithm", "plaintext"),
                                              {"SHA-1", "SHA-256", "SHA-512", "PBKDF2WithHmacSHA1",
                                               "PBKDF2WithHmacSHA256", "PBKDF2WithHmacSHA512", "plaintext"});
  if (algorithm == 2 * kDigestCount) {
    return PasswordHash::hash_plaintext(resolve_variable(basic, "password", basic.get_required_string("password")));
  }
  PasswordHash hash{.scheme = PasswordHash::Scheme::kSaltedDigest,
                    .expected = read_hex_hash(basic),
                    .digest_name = kDigestNames[algorithm % kDigestCount],
                    .salt = basic.get_required_string("salt")};
  if (algorithm < kDigestCount) {
    const size_t digest_size = compute_digest(hash.digest_name, "").size();
    if (hash.expected.size() != digest_size)
      basic.throw_at("passwordHash", std::format("expected {} bytes", digest_size));
    return hash;
  }
  hash.scheme = PasswordHash::Scheme::kPbkdf2;
  hash.iteration_count = basic.get_positive_integer("iterations", kDefaultIterationCounts[algorithm % kDigestCount]);
  const size_t key_length = basic.get_positive_integer("keyLength", 128);
  if (key_length != hash.expected.size() && key_length != 8 * hash.expected.size()) {
    basic.throw_at("keyLength", std::format("expected the size of passwordHash, {} bits", 8 * hash.expected.size()));
  }
  return hash;
}

std::map<std::string, PasswordHash> read_jmx_users(const ConfigSection& server) {
  if (!server.has_key("authentication")) return {};
  const ConfigSection authentication = server.get_section("authentication", {"basic", "plugin"});
  if (authentication.has_key("plugin")) authentication.throw_at("plugin", "Java authenticators are not supported");
  const ConfigSection basic = authentication.get_section(
      "basic", {"username", "password", "algorithm", "passwordHash", "salt", "iterations", "keyLength"});
  return {{resolve_variable(basic, "username", basic.get_required_string("username")), read_password_hash(basic)}};
}

// `key` is keyStore or trustStore. The format is detected from the contents, as Java does for JKS and PKCS12.
KeyStore read_key_store(const ConfigSection& ssl, const std::string& key, const SystemProperties& properties,
                        WatchedFiles& files) {
  const auto get_property = [&](std::string_view suffix) {
    const auto found = properties.find(std::format("javax.net.ssl.{}{}", key, suffix));
    return found != properties.end() ? found->second : "";
  };
  const ConfigSection section = ssl.get_section(key, {"filename", "type", "password"});
  KeyStore store{
      .path = std::string(trim_whitespace(section.get_string("filename", get_property("")))),
      .password = resolve_variable(section, "password", section.get_string("password", get_property("Password")))};
  if (store.path.empty()) section.throw_at("filename", "a value or -Djavax.net.ssl." + key + " is required");
  try {
    store.contents = files.read(store.path, YamlFile::kMaxBytes);
  } catch (const std::runtime_error& error) {
    section.throw_at("filename", error.what());
  }
  return store;
}

std::vector<std::string> read_comma_separated(const ConfigSection& section, std::string_view key) {
  const std::string text = section.get_string(key);
  std::vector<std::string> values;
  for (const std::string_view value : split(text, ',')) {
    if (!trim_whitespace(value).empty()) values.emplace_back(trim_whitespace(value));
  }
  return values;
}

void read_jmx_protocol_settings(const ConfigSection& ssl, TlsSettings& settings) {
  const std::vector<std::string> protocols = read_comma_separated(ssl, "protocols");
  settings.allows_tls12 = settings.allows_tls13 = protocols.empty();
  for (const std::string& protocol : protocols) {
    const size_t minor_version = ssl.parse_choice("protocols", protocol, {"TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"});
    if (minor_version >= 2) (minor_version == 2 ? settings.allows_tls12 : settings.allows_tls13) = true;
  }
  const std::vector<std::string> ciphers = read_comma_separated(ssl, "ciphers");
  for (const std::string& name : ciphers) {
    if (!add_cipher_suite(settings, name)) ssl.throw_at("ciphers", "unsupported cipher suite " + name);
  }
  if (!ciphers.empty() && settings.tls12_cipher_suites.empty()) settings.allows_tls12 = false;
  if (!ciphers.empty() && settings.tls13_cipher_suites.empty()) settings.allows_tls13 = false;
}

std::shared_ptr<const TlsContext> read_jmx_tls(const ConfigSection& server, const SystemProperties& properties,
                                               WatchedFiles& files) {
  if (!server.has_key("ssl")) return nullptr;
  const ConfigSection ssl =
      server.get_section("ssl", {"keyStore", "trustStore", "certificate", "mutualTLS", "protocols", "ciphers"});
  TlsSettings settings;
  read_jmx_protocol_settings(ssl, settings);
  const std::string alias(trim_whitespace(ssl.get_section("certificate", {"alias"}).get_string("alias")));
  read_key_store(ssl, "keyStore", properties, files).export_identity(alias, settings);
  if (ssl.get_bool("mutualTLS")) {
    settings.trusted_certificates = read_key_store(ssl, "trustStore", properties, files).export_trusted_certificates();
    settings.requests_client_certificate = true;
    settings.requires_client_certificate = true;
    settings.verifies_client_certificate = true;
  }
  return std::make_shared<TlsContext>(TlsContext::Role::kServer, settings);
}

}  // namespace

AccessPolicy read_jmx_server_config(const std::string& path, const std::string& text,
                                    const SystemProperties& properties, WatchedFiles& files) {
  const std::optional<size_t> section_line = find_section_line(text);
  std::optional<YamlFile> file;
  try {
    file.emplace(path, text);
  } catch (const std::runtime_error& error) {
    if (!section_line) return {};
    throw_error("cannot read the httpServer section: {}", error.what());
  }
  std::optional<ConfigSection> server;
  for (const auto& entry : file->get_root()) {
    if (!entry.first.IsScalar() || to_lowercase(trim_whitespace(entry.first.Scalar())) != kSectionKey) continue;
    if (server) file->throw_at(entry.first, "httpServer is repeated");
    server.emplace(*file, entry.second, "httpServer",
                   ConfigSection::Keys{"authentication", "ssl", "metrics", "threads"});
  }
  if (!server && !section_line) return {};
  if (!server) throw_error("{}:{}: httpServer must be a top-level key of the first YAML document", path, *section_line);
  check_single_document(path, text);
  // Indented too little, these would be top-level keys, which jmx_exporter ignores. Its own `ssl` is a boolean.
  for (const char* key : {"authentication", "ssl"}) {
    if (const YAML::Node node = file->get_root()[key]; node.IsDefined() && node.IsMap()) {
      file->throw_at(node, std::format("{} must be indented under httpServer", key));
    }
  }
  return {.tls = read_jmx_tls(*server, properties, files),
          .users = read_jmx_users(*server),
          .metrics_alias = std::string(trim_whitespace(server->get_section("metrics", {"path"}).get_string("path")))};
}

}  // namespace jvmwatch
