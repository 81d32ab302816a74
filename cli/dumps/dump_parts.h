#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/dumps/temporary_file.h"

// From JDK 22 on, the JVM writes the names and stacks to FILE and the objects to FILE.p0, FILE.p1 and so on. It then
// appends each part to FILE and deletes it. A JVM that is killed meanwhile leaves the parts.
namespace jvmwatch {

struct DumpParts {
  std::string main_path;
  std::vector<std::string> part_paths;  // In order
};

// `path` is FILE or one of its parts. Returns nullopt if there are no parts.
std::optional<DumpParts> find_dump_parts(const std::string& path);

// Appends the complete records of each file to `output`, and returns notes on the result.
std::vector<std::string> join_dump_parts(const DumpParts& parts, TemporaryFile& output);

}  // namespace jvmwatch
