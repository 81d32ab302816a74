#include "agent/options/options.h"

#include <algorithm>
#include <charconv>
#include <format>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "storage/run_layout.h"

namespace jvmwatch {
namespace {

// The part of the key after its dot, and the value.
struct Setting {
  std::string_view subkey;
  std::string_view value;

  bool equals(std::string_view word) const { return to_lowercase(value) == word; }
  bool is_off() const { return equals("off") || equals("false") || equals("no"); }

  bool parse_bool() const {
    if (equals("on") || equals("true") || equals("yes")) return true;
    if (is_off()) return false;
    throw_error("expected on or off");
  }

  template <typename Choice>
  Choice parse_choice(std::initializer_list<std::string_view> words) const {
    const auto* found = std::ranges::find(words, to_lowercase(value));
    if (found == words.end()) throw_error("expected one of {}", join(words, ", "));
    return static_cast<Choice>(found - words.begin());
  }

  uint64_t parse_size_in_range(uint64_t min_bytes, uint64_t max_bytes) const {
    const uint64_t size = parse_size(value);
    if (size < min_bytes || size > max_bytes)
      throw_error("expected {} to {}", format_bytes(min_bytes), format_bytes(max_bytes));
    return size;
  }
};

void set_listen_address(Options& options, Setting setting) {
  if (setting.is_off()) return options.listen_address.reset();
  const size_t colon = setting.value.rfind(':');
  std::string_view host = colon == std::string_view::npos ? "" : trim_whitespace(setting.value.substr(0, colon));
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const bool is_loopback = colon == std::string_view::npos || to_lowercase(host) == "localhost";
  HostAndPort address{is_loopback ? "127.0.0.1" : std::string(host)};
  const std::string_view port = trim_whitespace(setting.value.substr(colon + 1));
  const auto [end, error] = std::from_chars(port.data(), port.data() + port.size(), address.port);
  if (error != std::errc() || end != port.data() + port.size()) {
    throw_error("expected HOST:PORT, a port up to 65535, or off");
  }
  options.listen_address = address;
}

void set_output_directory(Options& options, Setting setting) {
  if (setting.is_off()) return options.output_directory.reset();
  options.output_directory = setting.equals("auto") ? get_default_output_directory() : std::string(setting.value);
}

void set_label(Options& options, Setting setting) {
  const std::string_view key = setting.subkey;
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyz_0123456789";
  if (key.empty() || (key[0] >= '0' && key[0] <= '9') || key.starts_with("__") ||
      to_lowercase(key).find_first_not_of(kAllowed) != std::string::npos) {
    throw_error("a label name must consist of letters, digits and _, and not start with a digit or __");
  }
  options.labels[std::string(key)] = to_valid_utf8(setting.value);
}

void set_sampling_interval(Options& options, Setting setting) {
  if (setting.is_off()) return options.sampling_interval_bytes.reset();
  options.sampling_interval_bytes =
      setting.equals("auto") || setting.equals("on") ? 0 : setting.parse_size_in_range(kKiB, kGiB);
}

void set_otlp_url(Options& options, Setting setting) {
  if (setting.is_off()) return options.otlp_url.reset();
  const std::string url = to_lowercase(setting.value);
  if (!url.starts_with("http://") && !url.starts_with("https://")) throw_error("expected an http or https URL");
  options.otlp_url = setting.value;
}

void set_mbeans_path(Options& options, Setting setting) {
  if (setting.is_off()) return options.mbeans_path.reset();
  options.mbeans_path = setting.equals("on") || setting.equals("true") || setting.equals("yes") ? "" : setting.value;
}

struct Option {
  std::string_view key;
  std::string_view values;
  std::string_view default_value;
  std::string_view description;
  void (*apply)(Options&, Setting);
};

constexpr Option kOptions[] = {
    {"listen", "HOST:PORT, :PORT, PORT or off", "127.0.0.1:9405",
     "Serves /metrics. PORT is on loopback, :PORT on every IPv4 and IPv6 address. Port 0 selects a "
     "free port and logs it",
     set_listen_address},
    {"web_config", "FILE", "", "TLS and authentication for listen, in the format of Prometheus's exporter toolkit",
     [](Options& options, Setting setting) { options.web_config_path = setting.value; }},
    {"dir", "PATH, auto or off", "auto",
     "Holds one subdirectory per run, with its recording and reports. auto is jvmwatch-UID under $TMPDIR or /tmp",
     set_output_directory},
    {"keep", "SIZE", "64m", "Disk budget for dir. The oldest finished runs are deleted first, reports last",
     [](Options& options, Setting setting) {
       options.max_disk_bytes = setting.parse_size_in_range(64 * kKiB, 1024 * kGiB);
     }},
    {"names", "client_java, client_java_0, micrometer or otel", "client_java",
     "Naming scheme of the standard metric families. jvmwatch_* families never change",
     [](Options& options, Setting setting) {
       options.naming_scheme =
           setting.parse_choice<NamingScheme>({"client_java", "client_java_0", "micrometer", "otel"});
     }},
    {"mbeans", "FILE, on or off", "off",
     "Exports the application's MBeans by a jmx_exporter configuration, or with on in its default format",
     set_mbeans_path},
    {"label.", "VALUE", "", "A constant label on every series", set_label},
    {"sample", "SIZE, auto or off", "auto",
     "Mean number of bytes between allocation samples. auto starts at 64k and grows as needed to keep the overhead low",
     set_sampling_interval},
    {"native", "auto, on or off", "auto",
     "Samples native allocations, to find the call site of a leak. auto samples only once native memory grows",
     [](Options& options, Setting setting) {
       options.native_mode = setting.parse_choice<NativeMode>({"auto", "on", "off"});
     }},
    {"on_oom", "report or exit", "report", "Action when the JVM runs out of a resource. exit also reports",
     [](Options& options, Setting setting) {
       options.on_oom = setting.parse_choice<FailureAction>({"report", "exit"});
     }},
    {"on_thrash", "report or exit", "report", "Action when the JVM spends most of its time in garbage collection",
     [](Options& options, Setting setting) {
       options.on_thrash = setting.parse_choice<FailureAction>({"report", "exit"});
     }},
    {"snapshot", "auto, on or off", "auto",
     "Heap snapshots that nobody requested. auto takes them where that is safe, on also under an unknown seccomp "
     "filter",
     [](Options& options, Setting setting) {
       options.snapshot_mode = setting.parse_choice<SnapshotMode>({"auto", "on", "off"});
     }},
    {"otlp", "URL or off", "off", "Pushes metrics over OTLP/HTTP", set_otlp_url},
    {"pprof", "on or off", "off", "Serves /debug/pprof/allocs, /debug/pprof/heap and /debug/pprof/native",
     [](Options& options, Setting setting) { options.is_pprof_enabled = setting.parse_bool(); }},
    {"serve_reports", "on or off", "off", "Serves the reports that are saved in dir at /report, as HTML and JSON",
     [](Options& options, Setting setting) { options.should_serve_reports = setting.parse_bool(); }},
    {"log", "text or json", "text", "The form of reports and messages on stderr. json prints one object per line",
     [](Options& options, Setting setting) { options.is_json_log = setting.parse_choice<bool>({"text", "json"}); }},
    {"termination_log", "FILE or off", "off",
     "Receives the summary of the latest failure. In Kubernetes, /dev/termination-log",
     [](Options& options, Setting setting) {
       options.termination_log_path = setting.is_off() ? std::nullopt : std::optional<std::string>(setting.value);
     }},
    {"strict", "on or off", "off", "Aborts JVM start-up on an invalid option, a port in use or an unwritable dir",
     [](Options& options, Setting setting) { options.is_strict = setting.parse_bool(); }},
};

std::string_view strip_quotes(std::string_view text) {
  const bool is_quoted = text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

// Omits a value that looks like a URL with credentials or a query.
std::string format_invalid_option(std::string_view item) {
  const bool may_have_secret = item.contains('=') && item.find_first_of("@?") != std::string_view::npos;
  return may_have_secret ? std::format("{}=...", item.substr(0, item.find('='))) : std::string(item);
}

void apply_option(Options& options, std::string_view item) {
  const size_t equals_index = std::min(item.find('='), item.size());
  const std::string_view key = trim_whitespace(item.substr(0, equals_index));
  const size_t dot = key.find('.');
  std::string name = to_lowercase(dot == key.npos ? key : key.substr(0, dot + 1));
  std::ranges::replace(name, '-', '_');
  if (name == "help") {
    options.is_help_requested = true;
    return;
  }
  const auto* option = std::ranges::find(kOptions, name, &Option::key);
  if (option == std::end(kOptions)) throw_error("unknown option; the option 'help' lists the valid ones");
  const std::string_view value = strip_quotes(trim_whitespace(item.substr(std::min(equals_index + 1, item.size()))));
  if (name == "web_config") options.web_config_path = "";  // A missing value must keep the port closed
  if (value.empty()) throw_error("expected {}={}", key, option->values);
  option->apply(options, {key.substr(name.size()), value});
}

}  // namespace

ParsedOptions parse_options(std::string_view text) {
  ParsedOptions parsed;
  for (const Option& option : kOptions) {
    if (!option.default_value.empty()) option.apply(parsed.options, {"", option.default_value});
  }
  for (const std::string_view item : split(strip_quotes(trim_whitespace(text)), ',')) {
    try {
      if (!trim_whitespace(item).empty()) apply_option(parsed.options, item);
    } catch (const std::runtime_error& error) {
      parsed.errors.push_back(
          std::format("bad option '{}': {}", format_invalid_option(trim_whitespace(item)), error.what()));
    }
  }
  return parsed;
}

std::string format_option_table() {
  std::string table = "| Option | Values | Default | Meaning |\n|---|---|---|---|\n";
  for (const Option& option : kOptions) {
    table += std::format("| `{}{}` | {} | {} | {} |\n", option.key, option.key.ends_with('.') ? "KEY" : "",
                         option.values, option.default_value, option.description);
  }
  return table;
}

}  // namespace jvmwatch
