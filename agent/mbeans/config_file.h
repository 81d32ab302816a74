#pragma once

#include <memory>

#include "exporters/mbeans/config.h"
#include "os/watched_files.h"

namespace jvmwatch {

// The file of the `mbeans` option. Logs each warning and each error once. Not thread-safe.
class MbeanConfigFile {
 public:
  enum class ReloadResult { kUnchanged, kLoaded, kInvalid };

  // An empty `path` selects the default format.
  explicit MbeanConfigFile(std::string path) : path_(std::move(path)) { load(); }

  // An invalid file gives kInvalid on every call, but is parsed again only after a change.
  ReloadResult reload();

  // The last valid configuration, or null.
  const std::shared_ptr<const MbeanConfig>& get_config() const { return config_; }

 private:
  void load();

  std::string path_;
  WatchedFiles watched_files_;
  std::string error_;
  std::shared_ptr<const MbeanConfig> config_;
};

}  // namespace jvmwatch
