#include "exporters/otlp/settings.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "exporters/http/url.h"

namespace jvmwatch {
namespace {

template <typename Number>
std::optional<Number> parse_integer(std::string_view text, int base = 10) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

// Errors omit `url`, which can contain credentials.
HttpEndpoint parse_url(std::string_view url) {
  if (std::ranges::any_of(url, [](unsigned char c) { return c <= ' ' || c > '~'; })) {
    throw_error("the URL has a space or another character that needs %-encoding");
  }
  const std::string scheme = to_lowercase(url.substr(0, url.find("://")));
  if (!url.contains("://") || (scheme != "http" && scheme != "https")) throw_error("expected an http or https URL");
  url = url.substr(0, url.find('#')).substr(scheme.size() + sizeof "://" - 1);
  const std::string_view authority = url.substr(0, url.find_first_of("/?"));
  if (authority.contains('@')) {
    throw_error("credentials in the URL are not supported; set OTEL_EXPORTER_OTLP_HEADERS");
  }
  const bool has_port = authority.contains(':') && !authority.ends_with(']');
  std::string_view host = authority.substr(0, has_port ? authority.rfind(':') : authority.npos);
  const uint16_t default_port = scheme == "https" ? 443 : 80;
  const uint16_t port =
      has_port ? parse_integer<uint16_t>(authority.substr(host.size() + 1)).value_or(0) : default_port;
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || port == 0) throw_error("expected {}://HOST:PORT, with a port from 1 to 65535", scheme);
  HttpEndpoint endpoint{{std::string(host), port}, std::string(url.substr(authority.size()))};
  if (!endpoint.target.starts_with('/')) endpoint.target.insert(0, "/");
  if (scheme == "https") endpoint.tls.emplace();
  return endpoint;
}

// `url` is the receiver's base URL or its full metrics URL.
HttpEndpoint parse_signal_url(std::string_view url, std::string_view signal_path) {
  constexpr std::string_view kMetricsPath = "/v1/metrics";
  HttpEndpoint endpoint = parse_url(url);
  const std::string_view target = endpoint.target;
  const size_t query_offset = std::min(target.find('?'), target.size());
  std::string_view path = target.substr(0, query_offset);
  while (path.ends_with('/')) path.remove_suffix(1);
  if (path.ends_with(kMetricsPath)) path.remove_suffix(kMetricsPath.size());
  endpoint.target = std::format("{}{}{}", path, signal_path, target.substr(query_offset));
  return endpoint;
}

// The specification requires discarding the whole list if one pair is invalid.
std::optional<ResourceAttributes> parse_attributes(std::string_view list) {
  ResourceAttributes attributes;
  for (const std::string_view pair : split(list, ',')) {
    if (trim_whitespace(pair).empty()) continue;
    const size_t separator_index = pair.find('=');
    const std::string key = decode_percent_escapes(trim_whitespace(pair.substr(0, separator_index)));
    if (separator_index == pair.npos || key.empty()) return std::nullopt;
    const std::string value = decode_percent_escapes(trim_whitespace(pair.substr(separator_index + 1)));
    if (!value.empty()) attributes[key] = value;
  }
  return attributes;
}

bool is_valid_header(const std::pair<const std::string, std::string>& header) {
  constexpr std::string_view kNameCharacters = "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~";
  return to_lowercase(header.first).find_first_not_of(kNameCharacters) == std::string::npos &&
         escape_control_characters(header.second) == header.second;
}

// Messages name a variable, but never quote its value.
class OtelVariables {
 public:
  OtelVariables(const std::function<const char*(const char*)>& get_variable, std::vector<std::string>& warnings)
      : get_variable_(get_variable), warnings_(warnings) {}

  std::string_view get_value(const std::string& name) const {
    const char* value = get_variable_(name.c_str());
    return trim_whitespace(value != nullptr ? value : "");
  }

  void read_millis(const std::string& name, Duration& duration) {
    if (const auto millis = parse_integer<int32_t>(get_value(name)); millis && *millis >= 100) {
      duration = std::chrono::milliseconds(*millis);
    } else if (!get_value(name).empty()) {
      add_warning(name, "expected a number of milliseconds, at least 100");
    }
  }

  // `signal_name` is METRICS or LOGS. Its variables override the general ones.
  OtlpSignal read_signal(std::string_view signal_name, HttpEndpoint endpoint) {
    const auto select_name = [&](std::string_view suffix) {
      const std::string name = std::format("OTEL_EXPORTER_OTLP_{}_{}", signal_name, suffix);
      return get_value(name).empty() ? std::format("OTEL_EXPORTER_OTLP_{}", suffix) : name;
    };
    OtlpSignal result{std::move(endpoint)};
    read_millis("OTEL_EXPORTER_OTLP_TIMEOUT", result.timeout);
    read_millis(select_name("TIMEOUT"), result.timeout);
    auto headers = parse_attributes(get_value(select_name("HEADERS")));
    if (headers && std::ranges::all_of(*headers, is_valid_header)) {
      result.endpoint.headers = std::move(*headers);
    } else {
      add_warning(select_name("HEADERS"), "expected NAME=VALUE,NAME=VALUE without control characters");
    }
    if (std::optional<TlsClientFiles>& tls = result.endpoint.tls) {
      tls->ca_path = get_value(select_name("CERTIFICATE"));
      tls->certificate_path = get_value(select_name("CLIENT_CERTIFICATE"));
      tls->key_path = get_value(select_name("CLIENT_KEY"));
      if (tls->certificate_path.empty() != tls->key_path.empty()) {
        throw_error("{} and {} must be set together", select_name("CLIENT_CERTIFICATE"), select_name("CLIENT_KEY"));
      }
    }
    return result;
  }

  // An error costs only the logs.
  std::optional<OtlpSignal> read_logs_signal(std::string_view url) {
    if (to_lowercase(get_value("OTEL_LOGS_EXPORTER")) == "none") return std::nullopt;
    const std::string_view logs_url = get_value("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT");
    try {
      return read_signal("LOGS", logs_url.empty() ? parse_signal_url(url, "/v1/logs") : parse_url(logs_url));
    } catch (const std::runtime_error& error) {
      warnings_.push_back(std::format("OTLP logs are off; check OTEL_EXPORTER_OTLP_LOGS_*: {}", error.what()));
      return std::nullopt;
    }
  }

 private:
  void add_warning(std::string_view name, std::string_view reason) {
    const std::string warning = std::format("ignored {}: {}", name, reason);
    if (!std::ranges::contains(warnings_, warning)) warnings_.push_back(warning);
  }

  const std::function<const char*(const char*)>& get_variable_;
  std::vector<std::string>& warnings_;
};

}  // namespace

OtlpSettings read_otlp_settings(std::string_view url, const std::function<const char*(const char*)>& get_variable) {
  OtlpSettings settings;
  OtelVariables variables(get_variable, settings.warnings);
  settings.is_disabled = to_lowercase(variables.get_value("OTEL_SDK_DISABLED")) == "true";
  if (settings.is_disabled) return settings;
  variables.read_millis("OTEL_METRIC_EXPORT_INTERVAL", settings.interval);
  settings.metrics = variables.read_signal("METRICS", parse_signal_url(url, "/v1/metrics"));
  settings.logs = variables.read_logs_signal(url);
  if (auto attributes = parse_attributes(variables.get_value("OTEL_RESOURCE_ATTRIBUTES"))) {
    settings.resource_attributes = std::move(*attributes);
  } else {
    settings.warnings.emplace_back("ignored OTEL_RESOURCE_ATTRIBUTES: expected KEY=VALUE,KEY=VALUE");
  }
  if (const auto name = variables.get_value("OTEL_SERVICE_NAME"); !name.empty()) {
    settings.resource_attributes["service.name"] = to_valid_utf8(name);
  }
  return settings;
}

}  // namespace jvmwatch
