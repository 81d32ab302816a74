#pragma once

#include <string>
#include <vector>

#include "os/file.h"

namespace jvmwatch {

// A run directory, private to the user and locked for the lifetime of this object. Files are opened relative to its
// descriptor, so renaming or replacing the output directory cannot redirect writes. Not thread-safe.
class RunDirectory {
 public:
  // Creates missing directories. Throws if `output_path` is a symbolic link, or if `require_private_output` is set and
  // another user can write to it.
  RunDirectory(const std::string& output_path, const std::string& name, bool require_private_output);

  const FileDescriptor& get_output_directory() const { return output_directory_; }
  const FileDescriptor& get_descriptor() const { return descriptor_; }

  // Atomic: readers see either the old or the new contents. At the process's descriptor limit it uses a spare file.
  void replace_file(const std::string& name, std::string_view bytes) const;

 private:
  void open_spare_files() const;
  void write_temporary_file(std::string_view bytes, size_t min_spare_count) const;

  FileDescriptor output_directory_;
  FileDescriptor descriptor_;
  mutable std::vector<FileDescriptor> spare_files_;  // Empty and unnamed, so a killed JVM leaves none behind
};

// Also true for an invalid descriptor.
bool is_unlinked(const FileDescriptor& file);

}  // namespace jvmwatch
