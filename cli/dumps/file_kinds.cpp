#include "cli/dumps/file_kinds.h"

#include <algorithm>
#include <format>

#include "base/text.h"

namespace jvmwatch {
namespace {

using namespace std::string_view_literals;

struct FileKind {
  std::string_view markers;      // Separated by '|'
  std::string_view description;  // A format string for the path and the command
};

// The file starts with a marker.
constexpr FileKind kBinaryKinds[] = {
    {"JAVA PROFILE", "a heap dump; run `jvmwatch heap {}`"},
    {"PK\3\4", "a zip archive; run `unzip -p {} | jvmwatch {} -`"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd; run `zstd -dc {} | jvmwatch {} -`"},
    {"FLR\0"sv, "a flight recording; read it with `jfr summary {}`"},
    {"\0\x12portable heap dump"sv, "an OpenJ9 portable heap dump; open it in Eclipse MAT with the DTFJ plug-in"},
    {"\xFD"
     "7zXZ",
     "compressed with xz; run `xz -dc {} | jvmwatch {} -`"},
    {"BZh", "compressed with bzip2; run `bzip2 -dc {} | jvmwatch {} -`"},
    {"\x04\x22\x4D\x18", "compressed with lz4; run `lz4 -dc {} | jvmwatch {} -`"},
    {"7z\xBC\xAF", "a 7-Zip archive; run `7z x -so {} | jvmwatch {} -`"},
    {"\xCA\xFE\xBA\xBE", "a class file; read it with `javap {}`"},
};

// The text contains a marker. A crash log and a thread dump quote GC events, so they come first.
constexpr FileKind kTextKinds[] = {
    {"# A fatal error has been detected|# There is insufficient memory",
     "a JVM crash log (hs_err); run `jvmwatch report {}`"},
    {"Full thread dump|\"threadDump\"|java.lang.Thread.State:", "a thread dump; run `jvmwatch threads {}`"},
    {"#instances", "a class histogram, which has no references; `jvmwatch heap PID` analyzes a running JVM"},
    {"<verbosegc", "an OpenJ9 GC log; open it in IBM's Garbage Collection and Memory Visualizer"},
    {"][gc|) Pause |[GC (|[GC [|: [GC|[GC pause|[Full GC|: [Pause |CommandLine flags: -XX",
     "a GC log; run `jvmwatch gc {}`"},
};

bool is_core_file(std::string_view head) {
  constexpr size_t kTypeOffset = 16;
  return head.starts_with(
             "\x7F"
             "ELF") &&
         head.substr(std::min(kTypeOffset, head.size())).starts_with("\4\0"sv);
}

}  // namespace

std::optional<std::string> describe_file_kind(std::string_view head, const std::string& path,
                                              std::string_view command) {
  if (is_core_file(head)) {
    return std::format("a core file; convert it with `jhsdb jmap --binaryheap --exe JAVA --core {}`", path);
  }
  for (const auto& [marker, description] : kBinaryKinds) {
    if (head.starts_with(marker)) return std::vformat(description, std::make_format_args(path, command));
  }
  for (const auto& [markers, description] : kTextKinds) {
    if (std::ranges::any_of(split(markers, '|'), [&](std::string_view marker) { return head.contains(marker); }))
      return std::vformat(description, std::make_format_args(path, command));
  }
  return std::nullopt;
}

}  // namespace jvmwatch
