#include "agent/mbeans/config_file.h"

#include <algorithm>

#include "agent/runtime/logger.h"
#include "exporters/yaml/yaml_file.h"

namespace jvmwatch {

MbeanConfigFile::ReloadResult MbeanConfigFile::reload() {
  const bool has_changed = watched_files_.has_changed();
  if (has_changed) load();
  if (!error_.empty()) return ReloadResult::kInvalid;
  return has_changed ? ReloadResult::kLoaded : ReloadResult::kUnchanged;
}

void MbeanConfigFile::load() {
  try {
    const std::string text = path_.empty() ? "" : watched_files_.read(path_, YamlFile::kMaxBytes);
    const auto config = std::make_shared<const MbeanConfig>(parse_mbean_config(path_, text));
    for (const std::string& warning : config->warnings) {
      if (!config_ || !std::ranges::contains(config_->warnings, warning)) log_message(warning);
    }
    config_ = config;
    error_.clear();
  } catch (const std::runtime_error& error) {
    if (std::exchange(error_, error.what()) != error.what()) {
      log_message(std::format("{}; {}", error_, config_ ? "the previous MBean rules stay" : "no MBeans are exported"));
    }
  }
}

}  // namespace jvmwatch
