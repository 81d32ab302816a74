#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace jvmwatch {

// Throws if one of `output_paths` is the same file as another, as one of `input_paths`, or as a file of a recording.
// An input may be a file, a run directory or an output directory. Ignores empty paths.
void check_output_paths(const std::vector<std::string>& output_paths, const std::vector<std::string>& input_paths);

// Follows symbolic links. Replaces a regular file atomically, with the same mode, so a failed write leaves it intact.
// Writes in place to anything else, such as a FIFO or /dev/stdout, and to a file that cannot be replaced.
void write_output_file(const std::string& path, std::string_view bytes);

}  // namespace jvmwatch
