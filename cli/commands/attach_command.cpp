#include "cli/commands/attach_command.h"

#include <filesystem>
#include <format>
#include <map>
#include <set>
#include <vector>

#include "agent/options/options.h"
#include "base/text.h"
#include "cli/attach/agent_client.h"
#include "cli/attach/hotspot_attach.h"
#include "cli/attach/loadable_library.h"
#include "cli/output/console.h"
#include "cli/output/json.h"
#include "exporters/text/table.h"
#include "jvmwatch/v1/allocations.pb.h"
#include "jvmwatch/v1/control.pb.h"

namespace jvmwatch {
namespace {

namespace fs = std::filesystem;

fs::path find_library(const std::string& explicit_path) {
  if (!explicit_path.empty()) return fs::canonical(explicit_path);
  const fs::path directory = fs::read_symlink("/proc/self/exe").parent_path();
  for (const fs::path& library : {directory / "libjvmwatch.so", directory / "../lib/libjvmwatch.so"}) {
    if (fs::is_regular_file(library)) return fs::canonical(library);
  }
  throw_error("libjvmwatch.so is neither in {0} nor in {0}/../lib; specify it with --library", directory.string());
}

v1::AgentStatus load_agent(const JvmProcess& jvm, const HotSpotAttach& attach, const std::string& library_path,
                           const std::string& options) {
  const Spinner spinner("loading the agent");
  const LoadableLibrary library(jvm.get_pid(), find_library(library_path));
  // The output format differs between JDKs, so success is verified with a status request to the agent.
  const std::string load_output = attach.run_operation("load", {library.get_path(), "true", options});
  if (auto status = try_send_agent_request<v1::AgentStatus>(jvm.get_pid(), v1::StatusRequest()))
    return std::move(*status);
  throw_error("the agent did not start in process {}, whose stderr may have the cause. Attach response: {}",
              jvm.get_pid(), trim_whitespace(load_output));
}

// The JVM allows one sampling agent, and a profiler may need to be that agent.
std::string set_allocation_sampling(pid_t pid, bool is_enabled) {
  v1::SamplingRequest request;
  request.set_on(is_enabled);
  const auto response = send_agent_request<v1::SamplingResponse>(pid, request);
  if (response.on() != request.on()) throw_error("process {} cannot sample allocations: {}", pid, response.reason());
  return response.on() ? "allocation sampling is on" : "allocation sampling is off";
}

std::string set_native_mode(pid_t pid, NativeMode mode) {
  v1::NativeSamplingRequest request;
  request.set_mode(static_cast<v1::NativeSamplingRequest::Mode>(mode));
  const auto response = send_agent_request<v1::SamplingResponse>(pid, request);
  if (!response.reason().empty())
    throw_error("process {} cannot sample native allocations: {}", pid, response.reason());
  if (response.on()) return "native sampling is on";
  return mode == NativeMode::kAuto ? "native sampling starts when native memory grows" : "native sampling is off";
}

// Only `sample` and `native` can change at run time.
std::string reconfigure_running_agent(pid_t pid, const std::string& option_text) {
  std::set<std::string> keys;
  for (const std::string_view item : split(option_text, ',')) {
    keys.insert(to_lowercase(trim_whitespace(item.substr(0, item.find('=')))));
  }
  keys.erase("");
  const Options options = parse_options(option_text).options;
  std::vector<std::string> changes;
  if (keys.erase("sample") > 0)
    changes.push_back(set_allocation_sampling(pid, options.sampling_interval_bytes.has_value()));
  if (keys.erase("native") > 0) changes.push_back(set_native_mode(pid, options.native_mode));
  if (!keys.empty()) print_diagnostic("a running agent keeps its options, except native, sample=off and sample=on");
  return changes.empty() ? "nothing changed" : join(changes, ", and ");
}

std::string format_status(const v1::AgentStatus& status) {
  std::string text;
  const std::string scheme = status.listen_tls() ? "https://" : "http://";
  text += format_paragraph("  metrics    ", status.listen().empty() ? "off" : scheme + status.listen() + "/metrics");
  text += format_paragraph("  recording  ", status.run_folder().empty() ? "off" : status.run_folder());
  const auto& disabled = status.disabled_features();
  for (const auto& [feature, reason] : std::map<std::string, std::string>(disabled.begin(), disabled.end())) {
    text += format_paragraph("  off        ", std::format("{}: {}", feature, reason));
  }
  if (status.run().attached()) {
    text +=
        format_paragraph("",
                         "Only a start-up load (-agentpath) reports direct-buffer OutOfMemoryErrors, and has the GC "
                         "history and allocation stacks from before the attach.");
  }
  return text;
}

}  // namespace

Result<> check_agent_options(const std::string& options) {
  if (const auto errors = parse_options(options).errors; !errors.empty()) return std::unexpected(errors.front());
  return {};
}

void run_attach(const AttachArguments& arguments) {
  const std::string options = join(arguments.options, ",");
  if (parse_options(options).options.is_help_requested) return write_stdout(format_option_table());
  const JvmProcess jvm = JvmProcess::find_or_throw(arguments.pid);
  // Takes the attach lock before the status request, so that concurrent attaches load only one agent.
  const HotSpotAttach attach(jvm);
  const bool was_loaded = try_send_agent_request<v1::AgentStatus>(jvm.get_pid(), v1::StatusRequest()).has_value();
  const std::string outcome = was_loaded ? std::format("Process {} already has the agent; {}.", jvm.get_pid(),
                                                       reconfigure_running_agent(jvm.get_pid(), options))
                                         : std::format("Loaded the agent into process {}.", jvm.get_pid());
  const auto status = was_loaded ? send_agent_request<v1::AgentStatus>(jvm.get_pid(), v1::StatusRequest())
                                 : load_agent(jvm, attach, arguments.library_path, options);
  write_stdout(arguments.use_json ? to_json(status)
                                  : detect_stdout_style().format_bold(outcome) + '\n' + format_status(status));
}

}  // namespace jvmwatch
