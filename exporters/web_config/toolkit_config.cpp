#include "exporters/web_config/toolkit_config.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "exporters/web_config/config_section.h"

namespace jvmwatch {
namespace {

// Reads the file that `name`_file names, or else the text of `name`. `directory` is empty or ends with a slash.
Pem read_pem_setting(const ConfigSection& tls, const std::string& name, const std::string& directory,
                     WatchedFiles& files) {
  const std::string file_key = name + "_file";
  std::string path(trim_whitespace(tls.get_string(file_key)));
  if (path.empty()) return {tls.get_string(name), tls.format_location(name)};
  if (!path.starts_with('/')) path = directory + path;
  try {
    return {files.read(path, YamlFile::kMaxBytes), path};
  } catch (const std::runtime_error& error) {
    tls.throw_at(file_key, error.what());
  }
}

void read_client_authentication(const ConfigSection& tls, TlsSettings& settings) {
  const std::string type_name = tls.get_string("client_auth_type");
  enum Type { kNone, kRequest, kVerifyIfGiven, kRequireAny, kRequireAnyAlias, kRequireAndVerify };
  const size_t type = tls.parse_choice("client_auth_type", type_name.empty() ? "NoClientCert" : type_name,
                                       {"NoClientCert", "RequestClientCert", "VerifyClientCertIfGiven",
                                        "RequireAnyClientCert", "RequireClientCert", "RequireAndVerifyClientCert"});
  settings.requests_client_certificate = type != kNone;
  settings.requires_client_certificate = type >= kRequireAny;
  settings.verifies_client_certificate = type == kVerifyIfGiven || type == kRequireAndVerify;
  const bool has_client_ca = !settings.trusted_certificates.text.empty();
  if (has_client_ca && type == kNone) tls.throw_at("client_auth_type", "a client CA has no effect with NoClientCert");
  if (!has_client_ca && settings.verifies_client_certificate) {
    tls.throw_at("client_auth_type", "verification requires a certificate in client_ca_file or client_ca");
  }
  settings.allowed_client_names = tls.get_list("client_allowed_sans");
  if (tls.has_value("client_allowed_sans") &&
      (settings.allowed_client_names.empty() || !settings.requires_client_certificate)) {
    tls.throw_at("client_allowed_sans",
                 "expected at least one name, and a client_auth_type that requires a certificate");
  }
}

void read_protocol_settings(const ConfigSection& tls, TlsSettings& settings) {
  const auto read_minor_version = [&](std::string_view key, std::string_view default_value) {
    return tls.parse_choice(key, tls.get_string(key, default_value), {"TLS10", "TLS11", "TLS12", "TLS13"});
  };
  const size_t min_version = read_minor_version("min_version", "TLS12");
  const size_t max_version = read_minor_version("max_version", "TLS13");
  if (max_version < std::max<size_t>(min_version, 2)) tls.throw_at("max_version", "below min_version or TLS12");
  settings.allows_tls12 = min_version <= 2;
  settings.allows_tls13 = max_version == 3;

  const std::vector<std::string> cipher_suites = tls.get_list("cipher_suites");
  for (const std::string& name : cipher_suites) {
    if (!add_cipher_suite(settings, name)) tls.throw_at("cipher_suites", "unsupported cipher suite " + name);
  }
  // As in Go, the list does not restrict TLS 1.3.
  if (!cipher_suites.empty() && settings.tls12_cipher_suites.empty()) settings.allows_tls12 = false;
  settings.tls13_cipher_suites.clear();

  constexpr const char* kOpenSslCurveNames[] = {"P-256", "P-384", "P-521", "X25519"};
  for (const std::string& name : tls.get_list("curve_preferences")) {
    const size_t index = tls.parse_choice("curve_preferences", name, {"CurveP256", "CurveP384", "CurveP521", "X25519"});
    settings.curves.emplace_back(kOpenSslCurveNames[index]);
  }
}

std::shared_ptr<const TlsContext> read_tls_server_config(const ConfigSection& root, const std::string& directory,
                                                         WatchedFiles& files) {
  const ConfigSection tls =
      root.get_section("tls_server_config", {"cert", "cert_file", "key", "key_file", "client_auth_type", "client_ca",
                                             "client_ca_file", "client_allowed_sans", "min_version", "max_version",
                                             "cipher_suites", "curve_preferences", "prefer_server_cipher_suites"});
  if (!tls.has_any_value()) return nullptr;
  for (const std::string name : {"cert", "key"}) {
    if (!tls.has_value(name)) tls.get_required_string(name + "_file");
  }
  TlsSettings settings;
  settings.certificate_chain = read_pem_setting(tls, "cert", directory, files);
  settings.private_key = read_pem_setting(tls, "key", directory, files);
  settings.trusted_certificates = read_pem_setting(tls, "client_ca", directory, files);
  read_client_authentication(tls, settings);
  read_protocol_settings(tls, settings);
  return std::make_shared<TlsContext>(TlsContext::Role::kServer, settings);
}

std::map<std::string, std::string> read_response_headers(const ConfigSection& root) {
  const ConfigSection::Keys names = {"Content-Security-Policy", "Strict-Transport-Security", "X-Content-Type-Options",
                                     "X-Frame-Options", "X-XSS-Protection"};
  const ConfigSection section =
      root.get_section("http_server_config", {"http2", "headers"}).get_section("headers", names);
  std::map<std::string, std::string> headers;
  for (const std::string_view name : names) {
    const std::string value(trim_whitespace(section.get_string(name)));
    if (escape_control_characters(value) != value) section.throw_at(name, "the value has a control character");
    if (!value.empty()) headers.emplace(name, value);
  }
  return headers;
}

// Parses a duration of Go, such as 1m30s or 0.5ms.
std::optional<Seconds> parse_go_duration(std::string_view text) {
  constexpr std::pair<std::string_view, Seconds> kUnits[] = {{"ns", 1ns}, {"us", 1us}, {"µs", 1us}, {"ms", 1ms},
                                                             {"s", 1s},   {"m", 1min}, {"h", 1h}};
  Seconds total{};
  if (text == "0") return total;
  while (!text.empty()) {
    double count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count, std::chars_format::fixed);
    text.remove_prefix(end - text.data());
    const auto* unit = std::ranges::find_if(kUnits, [&](const auto& entry) { return text.starts_with(entry.first); });
    if (error != std::errc() || count < 0 || unit == std::end(kUnits)) return std::nullopt;
    text.remove_prefix(unit->first.size());
    total += count * unit->second;
  }
  return total;
}

std::optional<RequestRateLimit> read_rate_limit(const ConfigSection& root) {
  const ConfigSection section = root.get_section("rate_limit", {"interval", "burst"});
  const auto seconds = parse_go_duration(to_lowercase(trim_whitespace(section.get_string("interval"))));
  const bool is_valid = seconds && seconds->count() <= to_seconds(24h);
  if (!is_valid) section.throw_at("interval", "expected a duration of at most 24h, such as 500ms");
  if (to_duration(*seconds) == 0s) return std::nullopt;
  section.get_required_string("burst");
  return RequestRateLimit{to_duration(*seconds), section.get_positive_integer("burst", 1)};
}

}  // namespace

AccessPolicy read_toolkit_config(const std::string& path, WatchedFiles& files) {
  const std::string text = files.read(path, YamlFile::kMaxBytes);
  const YamlFile file(path, text);
  check_single_document(path, text);
  const ConfigSection root(file, file.get_root(), "",
                           {"tls_server_config", "basic_auth_users", "http_server_config", "rate_limit"});
  AccessPolicy policy{.response_headers = read_response_headers(root), .rate_limit = read_rate_limit(root)};
  for (const auto& [user, hash] : root.get_map("basic_auth_users")) {
    try {
      policy.users.emplace(user, PasswordHash::parse_bcrypt(hash));
    } catch (const std::runtime_error& error) {
      root.throw_at("basic_auth_users", std::format("user {}: {}", user, error.what()));
    }
  }
  policy.tls = read_tls_server_config(root, path.substr(0, path.rfind('/') + 1), files);
  return policy;
}

}  // namespace jvmwatch
